#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

using Cells = std::span<const std::string_view>;

// How far the rows after the sample may be searched for a cell that can be read in one way only.
constexpr std::size_t most_searched_bytes = 64_MiB;

/// Which of two readings the cells allow.
struct Evidence {
  void weigh(std::string_view cell, std::optional<double> first, std::optional<double> second) {
    only_first |= first && !second;
    only_second |= second && !first;
    if (either.empty() && first && second && std::abs(*first - *second) > 0) either = cell;
  }

  [[nodiscard]] bool undecided() const { return !only_first && !only_second && !either.empty(); }

  bool only_first = false;
  bool only_second = false;
  std::string_view either;
};

std::optional<double> seconds(std::string_view cell, DateOrder order) {
  const auto instant = parse_instant(cell, order);
  return instant ? std::optional{static_cast<double>(instant->seconds)} : std::nullopt;
}

/// Settles the decimal mark and the order of dates.
class Conventions {
 public:
  Conventions(TableShape& shape, const ReadOptions& options) : shape_{shape}, options_{options} {}

  void weigh(std::string_view cell) {
    if (!points_.only_first) points_.weigh(cell, parse_number(cell, '.'), parse_number(cell, ','));
    if (std::ranges::count(cell, '/') + std::ranges::count(cell, '-') < 2) return;
    dates_.weigh(cell, seconds(cell, DateOrder::day_first), seconds(cell, DateOrder::month_first));
  }

  /// If doubt remains, the window moves to the cell that a message will cite. `copy` is as in
  /// type_columns().
  void look_further(Window& window, const char* copy) {
    const std::string_view doubtful = doubts_point() ? points_.either : dates_.either;
    const auto offset = doubtful.empty() ? 0 : static_cast<std::size_t>(doubtful.data() - copy);
    if (in_doubt() && !window.live()) search_later_rows(window);
    if (in_doubt()) window.skip(offset);
  }

  void settle() {
    const bool clash =
        options_.dates == DateOrder::unknown && dates_.only_first && dates_.only_second;
    if (doubts_point()) {
      throw InputError{fmt::format(
          "{} could have a decimal mark or a thousands mark; use `decimal=.` or `decimal=,`",
          quote(points_.either))};
    }
    if (doubts_dates() || clash) {
      throw InputError{fmt::format(
          "dates{} could have the day or the month first; use `dates=dmy` or `dates=mdy`",
          dates_.either.empty() ? "" : " such as " + quote(dates_.either))};
    }
    Dialect& dialect = shape_.dialect;
    const bool comma = !points_.only_first && (points_.only_second || dialect.separator == ';');
    dialect.point = options_.decimal_point.value_or(comma ? ',' : '.');
    dialect.dates = options_.dates;
    if (dialect.dates != DateOrder::unknown) return;
    if (dates_.only_first) dialect.dates = DateOrder::day_first;
    if (dates_.only_second) dialect.dates = DateOrder::month_first;
  }

 private:
  /// "2.404" between commas and "2,404" between semicolons are taken for decimals.
  [[nodiscard]] bool doubts_point() const {
    return !options_.decimal_point && points_.undecided() &&
           (shape_.dialect.separator == ';') != (points_.either.find(',') != npos);
  }

  [[nodiscard]] bool doubts_dates() const {
    return options_.dates == DateOrder::unknown && dates_.undecided();
  }
  [[nodiscard]] bool in_doubt() const { return doubts_point() || doubts_dates(); }

  void search_later_rows(Window& window) {
    const std::size_t most = std::min(most_searched_bytes, window.allowance()->free() / 3);
    for (std::size_t searched = 0; in_doubt();) {
      const std::string_view text = window.text().substr(searched);
      const std::size_t whole =
          window.over() ? text.size() : whole_rows(text, shape_.dialect.separator);
      if (!weigh_rows(text.substr(0, whole)) || window.over() || window.text().size() >= most)
        return;
      searched += whole;
      if (in_doubt()) window.fill(std::min(4 * window.text().size(), most));
    }
  }

  /// Returns false at a row that cannot be split, which the parser will report.
  bool weigh_rows(std::string_view text) {
    std::uint64_t lines = 0;
    // Only cells of the sample are cited, since the window moves.
    const std::pair cited{points_.either, dates_.either};
    bool sound = true;
    try {
      for (std::size_t at = 0; !text.empty() && in_doubt();) {
        const Cell cell = take_cell(text, shape_.dialect.separator, lines);
        if (at < shape_.used.size() && shape_.used[at] && !shape_.columns[at].categorical)
          weigh(cell.text);
        std::tie(points_.either, dates_.either) = cited;
        at = cell.ends_row ? 0 : at + 1;
      }
    } catch (const InputError&) {
      sound = false;
    }
    return sound;
  }

  TableShape& shape_;
  const ReadOptions& options_;
  Evidence points_;
  Evidence dates_;
};

/// "Jan-24", as spreadsheets show months, has no century and could be a day.
bool is_short_month(std::string_view lower) {
  return lower.size() == 6 && lower[3] == '-' && std::ranges::all_of(lower.substr(4), is_digit) &&
         std::ranges::any_of(month_names, [&](std::string_view month) {
           return month.starts_with(lower.substr(0, 3));
         });
}

// "$5", "12%", "(3.5)", ="7" or "1-Feb-24": as levels they would give a wrong fit without a word.
bool resembles_value(std::string_view cell) {
  std::string rest = lowercase(cell);
  if (is_short_month(rest)) return true;
  const auto erase = [&](std::string_view part) {
    for (auto at = rest.find(part); at != std::string::npos; at = rest.find(part))
      rest.erase(at, part.size());
  };
  for (const std::string_view sign :
       {"\u20ac", "\u00a3", "\u00a5", "\u00a0", "\u202f", "=\"", "\""})
    erase(sign);
  if (std::ranges::count_if(rest, is_digit) >= 3 &&
      std::ranges::count_if(rest, [](char mark) { return mark == '-' || mark == '/'; }) >= 2) {
    for (const std::string_view month : month_names) erase(month.substr(0, 3));
    for (const std::string_view half : {" am", " pm"}) erase(half);
  }
  // "10-19" and "5+" are names of ranges.
  const bool range = std::ranges::count(rest, '-') == 1 && !rest.starts_with('-') &&
                     !rest.ends_with('-') && rest.find('$') == std::string::npos;
  return !range && std::ranges::any_of(rest, is_digit) &&
         rest.find_first_not_of("0123456789$%(),.'/:- ") == std::string::npos;
}

/// Numbers with a unit, such as "12.5 kg", and too many for doses or sizes that are meant as
/// levels.
bool has_units(Cells cells) {
  std::set<std::string_view> values;
  std::size_t count = 0;
  for (const std::string_view cell : cells) {
    const std::size_t end = cell.find_last_of("0123456789") + 1;
    if (end == cell.size() || !may_be_value(cell.substr(0, end))) continue;
    values.insert(cell.substr(0, end));
    ++count;
  }
  return values.size() > 16 && 2 * count > cells.size();
}

/// "2019-2" could be a month, a quarter or half a year.
bool is_part_of_year(std::string_view cell) {
  return cell.size() == 6 && (cell[4] == '-' || cell[4] == '/') && cell[5] <= '4' &&
         parse_instant(cell, DateOrder::unknown);
}

/// Marks of a missing value that never name a level.
bool is_sure_gap(std::string_view cell) {
  return cell == "." || cell == "\\N" || is_error_cell(cell);
}

/// "-", ".." or "n.a.", which mark a missing value where the other cells are numbers.
bool is_likely_gap(std::string_view cell) {
  constexpr auto marks = words("", "na", "nd", "none", "nil", "missing", "unknown", "\u2013",
                               "\u2014", "\u2212", "\u2026");
  std::string letters = lowercase(cell);
  std::erase_if(letters,
                [](char mark) { return std::string_view{".-_*/:?() "}.find(mark) != npos; });
  return std::ranges::count(marks, letters) > 0;
}

/// Floats that were written out as doubles: a long number is one by chance once in 2^29 times.
double choose_rounding(Cells cells, const Dialect& dialect) {
  std::size_t long_cells = 0;
  for (const std::string_view cell : cells) {
    const std::optional<double> value = parse_number(cell, dialect.point);
    if (!value || std::abs(*value) > std::numeric_limits<float>::max() ||
        static_cast<float>(*value) != *value)
      return 0;
    // Short fractions such as 0.5 are floats too, and may be padded with zeros.
    const std::string_view digits = cell.substr(0, cell.find_first_of("eE"));
    if (digits.find_last_not_of('0') + 1 > std::numeric_limits<double>::digits10) ++long_cells;
  }
  return 4 * long_cells > cells.size() ? NumberType{'f', sizeof(float)}.rounding() : 0;
}

bool has_long_whole_part(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  cell = cell.substr(0, cell.find('.'));
  return cell.size() > std::numeric_limits<double>::digits10 && std::ranges::all_of(cell, is_digit);
}

double choose_origin(Cells cells, const Dialect& dialect) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  bool long_digits = false;
  for (const std::string_view cell : cells) {
    const double value = cell_value(cell, dialect).value_or(0);
    if (origin_for(value, value) == 0) return 0;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    long_digits |= cell.size() > std::numeric_limits<double>::digits10;
  }
  return long_digits ? origin_for(lowest, highest) : 0;
}

void set_precision(Column& column, Cells cells, const Dialect& dialect) {
  column.origin = choose_origin(cells, dialect);
  column.rounding = choose_rounding(cells, dialect);
  column.instants = !cells.empty() && !parse_number(cells.front(), dialect.point) &&
                    parse_instant(cells.front(), dialect.dates);
}

}  // namespace

bool may_be_value(std::string_view cell) {
  return cell_value(cell, {.point = '.', .dates = DateOrder::day_first}) ||
         cell_value(cell, {.point = ',', .dates = DateOrder::month_first});
}

bool mostly_text(Cells cells) {
  // A column that starts with that many values is taken at its word.
  constexpr std::size_t convincing = 32;
  if (std::ranges::all_of(cells.first(std::min(convincing, cells.size())), may_be_value))
    return false;
  const auto value_cells = std::ranges::count_if(cells, may_be_value);
  if (2 * value_cells >= std::ssize(cells)) return false;
  // Numbers between marks such as "." or "#DIV/0!" are numbers with gaps, and so are many different
  // ones between a few words.
  const auto value_or_gap = [&](std::string_view cell) {
    return is_sure_gap(cell) || may_be_value(cell) || (value_cells > 0 && is_likely_gap(cell));
  };
  if (std::ranges::all_of(cells, value_or_gap)) return false;
  const std::set<std::string_view> distinct{cells.begin(), cells.end()};
  const auto values = std::ranges::count_if(distinct, may_be_value);
  return values < 5 || 3 * values <= 2 * std::ssize(distinct);
}

std::vector<std::optional<bool>> settled_types(std::span<const Column> columns,
                                               const std::vector<bool>& used,
                                               const ReadOptions& options, const Demand& demand) {
  std::map<std::string_view, bool> known;
  for (const Column& column : demand.known_columns)
    known[column.name] = column.categorical && !column.spelling;
  std::vector<std::optional<bool>> types(columns.size());
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (const auto found = known.find(columns[at].name); found != known.end())
      types[at] = found->second;
  }
  for (const std::string& name : demand.ids) types[find_column(columns, name)] = true;
  for (const std::string& name : demand.valued_ids) {
    const std::size_t at = find_column(columns, name);
    const auto earlier = std::ranges::find(demand.known_columns, columns[at].name, &Column::name);
    types[at].reset();
    if (earlier != demand.known_columns.end())
      types[at] = earlier->categorical && !earlier->spelling;
  }
  for (const std::string& name : demand.categorical) types[find_column(columns, name)] = true;
  const bool asked = std::ranges::count(options.given, "categorical") > 0;
  for (const std::string& name : options.categorical) {
    const std::size_t at = find_column(columns, name);
    if (asked && !used[at])
      throw OptionError{"`categorical` has no effect on " + quote(name) + ", which is not used"};
    types[at] = true;
  }
  return types;
}

bool holds_levels(const Column& column, Cells cells) {
  if (!cells.empty() && std::ranges::all_of(cells, is_part_of_year)) {
    throw InputError{fmt::format(
        "column {} holds {}, which could be a month, a quarter or half a year; write it as 2019-02 "
        "or 2019Q2, or take it as text with `categorical`",
        quote(column.name), quote(cells.front()))};
  }
  if (!mostly_text(cells)) return false;
  if (2 * std::ranges::count_if(cells, resembles_value) > std::ssize(cells) || has_units(cells)) {
    throw InputError{fmt::format(
        "column {} holds {}, which is no plain number or full date; remove units and signs, or "
        "take it as text with `categorical`",
        quote(column.name), quote(*std::ranges::find_if_not(cells, may_be_value)))};
  }
  return true;
}

Dialect describe_values(Column& column, Cells cells, const ReadOptions& options) {
  TableShape shape;
  Conventions conventions{shape, options};
  for (const std::string_view cell : cells) conventions.weigh(cell);
  conventions.settle();
  set_precision(column, cells, shape.dialect);
  return shape.dialect;
}

void keep_spelling(Column& column, const Dialect& dialect) {
  if (std::exchange(column.categorical, true)) return;
  column.spelling = {dialect.point, dialect.dates};
  column.origin = column.rounding = 0;
}

double require_value(std::string_view cell, const Column& column, const Dialect& dialect,
                     CellPlace place) {
  const auto value = cell_value(cell, dialect, column.origin);
  if (value && std::isfinite(*value)) return *value;
  throw RecordError{
      place.record,
      fmt::format("column {} ({}) holds {}, which is not a {}", place.column + 1,
                  quote(column.name), quote(cell),
                  value ? "finite number"
                        : "number; name it in `na` if it marks a missing value, or the "
                          "column in `categorical` if that is text")};
}

void type_columns(TableShape& shape, const std::vector<std::vector<std::string_view>>& cells,
                  const char* copy, const Opening& opening) {
  const auto settled = settled_types(shape.columns, shape.used, opening.options, opening.demand);
  Conventions conventions{shape, opening.options};
  for (std::size_t at = 0; at < cells.size(); ++at) {
    Column& column = shape.columns[at];
    const std::optional<bool> known = settled[at];
    column.categorical = known ? *known : holds_levels(column, cells[at]);
    if (column.categorical) continue;
    for (const std::string_view cell : cells[at]) conventions.weigh(cell);
  }
  conventions.look_further(opening.window, copy);
  conventions.settle();
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (shape.columns[at].categorical) continue;
    set_precision(shape.columns[at], cells[at], shape.dialect);
    if (opening.options.keeps_digits && shape.dialect.point == '.' &&
        std::ranges::any_of(cells[at], has_long_whole_part))
      keep_spelling(shape.columns[at], shape.dialect);
  }
  for (const std::string& name : opening.demand.ids) {
    const std::size_t at = find_column(shape.columns, name);
    Column& column = shape.columns[at];
    const bool is_valued = std::ranges::count(opening.demand.valued_ids, name) > 0;
    if (is_valued && column.categorical) continue;
    keep_spelling(column, shape.dialect);
    const auto is_plain = [](std::string_view cell) { return take_plain_id(cell) && cell.empty(); };
    if (!shape.missing && std::ranges::all_of(cells[at], is_plain)) shape.numeric_ids.push_back(at);
  }
}

}  // namespace weir
