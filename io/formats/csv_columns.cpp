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
  Conventions(TableShape& shape, const Opening& opening) : shape_{shape}, opening_{opening} {}

  void weigh(std::string_view cell) {
    if (!points_.only_first) points_.weigh(cell, parse_number(cell, '.'), parse_number(cell, ','));
    if (std::ranges::count(cell, '/') + std::ranges::count(cell, '-') < 2) return;
    dates_.weigh(cell, seconds(cell, DateOrder::day_first), seconds(cell, DateOrder::month_first));
  }

  /// `copy` is as in type_columns().
  void settle(const char* copy) {
    // A message cites the first such cell of the sample.
    const std::string_view doubtful = doubts_point() ? points_.either : dates_.either;
    const auto offset = doubtful.empty() ? 0 : static_cast<std::size_t>(doubtful.data() - copy);
    if (in_doubt() && !opening_.window.live()) search_later_rows();
    const bool clash =
        opening_.options.dates == DateOrder::unknown && dates_.only_first && dates_.only_second;
    if (in_doubt()) opening_.window.skip(offset);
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
    dialect.point = opening_.options.decimal_point.value_or(comma ? ',' : '.');
    dialect.dates = opening_.options.dates;
    if (dialect.dates != DateOrder::unknown) return;
    if (dates_.only_first) dialect.dates = DateOrder::day_first;
    if (dates_.only_second) dialect.dates = DateOrder::month_first;
  }

 private:
  /// "2.404" between commas and "2,404" between semicolons are taken for decimals.
  [[nodiscard]] bool doubts_point() const {
    return !opening_.options.decimal_point && points_.undecided() &&
           (shape_.dialect.separator == ';') != (points_.either.find(',') != npos);
  }

  [[nodiscard]] bool doubts_dates() const {
    return opening_.options.dates == DateOrder::unknown && dates_.undecided();
  }
  [[nodiscard]] bool in_doubt() const { return doubts_point() || doubts_dates(); }

  void search_later_rows() {
    Window& window = opening_.window;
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
  const Opening& opening_;
  Evidence points_;
  Evidence dates_;
};

// "$5", "12%", "(3.5)", ="7" or "1-Feb-24": as levels they would give a wrong fit without a word.
bool resembles_value(std::string_view cell) {
  std::string rest = lowercase(cell);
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
  if (2 * std::ranges::count_if(cells, may_be_value) >= std::ssize(cells)) return false;
  // Numbers between marks such as "." or "#DIV/0!" are numbers with gaps, and so are many different
  // ones between a few words.
  const auto value_or_gap = [](std::string_view cell) {
    return cell == "." || cell == "\\N" || starts_with_error_cell(cell) || may_be_value(cell);
  };
  if (std::ranges::all_of(cells, value_or_gap)) return false;
  const std::set<std::string_view> distinct{cells.begin(), cells.end()};
  const auto values = std::ranges::count_if(distinct, may_be_value);
  return values < 5 || 3 * values <= 2 * std::ssize(distinct);
}

void type_columns(TableShape& shape, const std::vector<std::vector<std::string_view>>& cells,
                  const char* copy, const Opening& opening) {
  const ReadOptions& options = opening.options;
  std::map<std::string, bool> settled;
  for (const Column& column : opening.demand.known_columns)
    settled[column.name] = column.categorical;
  for (const auto* names : {&options.categorical, &opening.demand.categorical}) {
    for (const std::string& name : *names)
      settled[shape.columns[find_column(shape.columns, name)].name] = true;
  }

  Conventions conventions{shape, opening};
  for (std::size_t at = 0; at < cells.size(); ++at) {
    Column& column = shape.columns[at];
    const auto known = settled.find(column.name);
    column.categorical = known != settled.end() ? known->second : mostly_text(cells[at]);
    if (column.categorical && known == settled.end() &&
        (2 * std::ranges::count_if(cells[at], resembles_value) > std::ssize(cells[at]) ||
         has_units(cells[at]))) {
      throw InputError{fmt::format(
          "column {} holds {}, which is no plain number or full date; remove units and signs, or "
          "take it as text with `categorical`",
          quote(column.name), quote(*std::ranges::find_if_not(cells[at], may_be_value)))};
    }
    if (column.categorical) continue;
    for (const std::string_view cell : cells[at]) conventions.weigh(cell);
  }
  conventions.settle(copy);
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (!shape.columns[at].categorical)
      shape.columns[at].origin = choose_origin(cells[at], shape.dialect);
  }
}

}  // namespace weir
