#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/formats/csv_sniff.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::size_t most_sample_rows = 1000;
constexpr std::size_t rows_for_separator = 24;

struct Row {
  std::string_view text;
  std::vector<Cell> cells;

  [[nodiscard]] std::size_t filled() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(cells, [](const Cell& cell) { return !cell.text.empty(); }));
  }
};

/// Rows that are neither empty nor comments, up to the first that cannot be split.
std::vector<Row> split_rows(std::string_view text, char separator, std::size_t most) {
  std::vector<Row> rows;
  std::uint64_t lines = 0;
  try {
    while (!text.empty() && rows.size() < most) {
      Row row{text, {}};
      row.cells.reserve(rows.empty() ? 0 : rows.back().cells.size());
      do {
        row.cells.push_back(take_cell(text, separator, lines));
      } while (!row.cells.back().ends_row);
      row.text.remove_suffix(text.size());
      if (row.filled() > 0) rows.push_back(std::move(row));
    }
  } catch (const InputError&) {  // The parser reports it, with its line.
  }
  return rows;
}

/// The commonest number of cells and how many rows have it. A tie goes to the earlier rows,
/// unless they have a single cell.
std::pair<std::size_t, std::size_t> usual_width(std::span<const Row> rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : rows) ++counts[row.cells.size()];
  std::pair<std::size_t, std::size_t> best{1, 0};
  for (const Row& row : rows) {
    const std::size_t width = row.cells.size();
    if (width > 1 && counts[width] > best.second) best = {width, counts[width]};
  }
  return best;
}

/// "1,5 2,5" splits evenly at its commas too.
bool has_decimal_commas(std::span<const Row> rows) {
  const auto decimal = [](const Cell& cell) {
    return parse_number(cell.text, ',') && is_digit(cell.text.back()) &&
           !cell.text.starts_with(',');
  };
  return rows.size() > 1 && std::ranges::all_of(rows.subspan(1), [&](const Row& row) {
           return row.cells.size() > 1 && std::ranges::all_of(row.cells, decimal);
         });
}

char detect_separator(std::string_view sample) {
  char best = ',';
  std::size_t best_rows = 0;
  // In this order of preference, as "1,5;2,5" splits evenly in two ways.
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const std::vector<Row> rows = split_rows(sample, separator, rows_for_separator);
    const std::size_t agreeing = usual_width(rows).second;
    // Titles and dates have blanks in them too, so blanks must win clearly.
    const bool clear = separator != ' ' || (agreeing > 2 * best_rows && 2 * agreeing > rows.size());
    if ((agreeing > best_rows && clear) ||
        (separator == ' ' && best == ',' && agreeing >= best_rows && has_decimal_commas(rows))) {
      best = separator;
      best_rows = agreeing;
    }
  }
  return best;
}

bool is_word(const Cell& cell) {
  return !cell.text.empty() && !is_missing(cell.text) && !is_error_cell(cell.text) &&
         !may_be_value(cell.text);
}

/// How many rows stand above the table.
std::size_t count_titles(std::span<const Row> rows, std::size_t width) {
  std::size_t count = 0;
  for (; count + 1 < rows.size(); ++count) {
    const Row& row = rows[count];
    const auto next_full = std::ranges::find_if(rows.subspan(count + 1), [&](const Row& later) {
      return later.cells.size() == width && later.filled() > 1;
    });
    const bool header_follows =
        next_full != rows.end() &&
        std::ranges::count_if(next_full->cells, is_word) * 2 > std::ssize(next_full->cells);
    const bool lone_words = width > 1 && row.filled() == 1 && is_word(row.cells.front());
    const bool sparse = row.cells.size() != width || 2 * row.filled() <= width;
    if (!lone_words && !(sparse && header_follows && is_word(row.cells.front()))) break;
  }
  return count;
}

std::vector<std::string_view> column_cells(std::span<const Row> rows, std::size_t width,
                                           std::size_t column, const MissingMarks& marks) {
  std::vector<std::string_view> cells;
  for (const Row& row : rows) {
    if (row.cells.size() == width && !is_missing(row.cells[column].text, marks))
      cells.push_back(row.cells[column].text);
  }
  return cells;
}

[[noreturn]] void ambiguous_header() {
  throw InputError{"the first row could be a header or data; use `header=true` or `header=false`"};
}

bool is_date_cell(std::string_view cell) {
  return parse_instant(cell, DateOrder::day_first) || parse_instant(cell, DateOrder::month_first);
}

bool is_whole_cell(std::string_view cell) {
  constexpr std::size_t most_digits = 9;
  return !cell.empty() && cell.size() <= most_digits && std::ranges::all_of(cell, is_digit);
}

std::int64_t whole_value(std::string_view cell) {
  return static_cast<std::int64_t>(parse_id(cell).value_or(0));
}

bool is_year_cell(std::string_view cell) {
  return is_whole_cell(cell) && is_likely_year(whole_value(cell));
}

/// The places of a row's values, if they are whole numbers that all rise or all fall.
std::vector<std::size_t> series_in(const Row& row) {
  std::vector<std::size_t> places;
  std::set<bool> rising;
  for (std::size_t at = 0; at < row.cells.size(); ++at) {
    const std::string_view cell = row.cells[at].text;
    if (!may_be_value(cell)) continue;
    if (!is_whole_cell(cell)) return {};
    if (!places.empty()) {
      const std::int64_t step = whole_value(cell) - whole_value(row.cells[places.back()].text);
      rising.insert(step > 0);
      if (step == 0 || rising.size() > 1) return {};
    }
    places.push_back(at);
  }
  return places;
}

/// Whether years name the columns. Throws if they may, or if another series, as of wavelengths,
/// may.
bool starts_with_years(std::span<const Row> rows, std::size_t width, const MissingMarks& marks) {
  // With fewer rows, or a shorter series, the first row stands out by chance.
  constexpr std::size_t telling_rows = 5;
  constexpr std::size_t telling_series = 4;
  const std::vector<std::size_t> places = series_in(rows.front());
  if (places.size() < 2 || rows.size() < 2) return false;
  std::vector<std::string_view> tops;
  std::vector<std::string_view> below;
  for (const std::size_t place : places) {
    tops.push_back(rows.front().cells[place].text);
    std::ranges::copy(column_cells(rows.subspan(1), width, place, marks),
                      std::back_inserter(below));
  }
  if (below.empty()) return false;
  if (!std::ranges::all_of(tops, is_year_cell)) {
    if (rows.size() >= telling_rows && tops.size() >= telling_series &&
        std::ranges::none_of(below, is_whole_cell))
      ambiguous_header();
    return false;
  }
  const bool successive =
      std::abs(whole_value(tops.back()) - whole_value(tops.front())) + 1 == std::ssize(tops);
  const bool years_below = std::ranges::any_of(below, is_year_cell);
  if (!years_below && (successive || tops.size() >= telling_series)) return true;
  const bool stands_out =
      !years_below || (successive && tops.size() > 2 && series_in(rows[1]) != places);
  if (stands_out && rows.size() >= telling_rows) ambiguous_header();
  return false;
}

bool detect_header(std::span<const Row> rows, std::size_t width, const MissingMarks& marks) {
  const std::vector<Cell>& first = rows.front().cells;
  if (first.size() != width) return std::ranges::any_of(first, is_word);
  bool numbered = width > 1 && rows.size() > 1;  // pandas calls unnamed columns 0, 1, 2, ...
  bool stray_level = false;
  const std::size_t unnamed = first.front().text.empty() ? 1 : 0;
  for (std::size_t column = unnamed; column < width; ++column) {
    const auto below = column_cells(rows.subspan(1), width, column, marks);
    const std::string_view top = first[column].text;
    if (is_word(first[column]) && !is_missing(top, marks) && !below.empty()) {
      if (!mostly_text(below)) return true;
      const std::set<std::string_view> levels{below.begin(), below.end()};
      stray_level |= !levels.contains(top) && below.size() >= 20 * levels.size();
    }
    // Months or quarters name columns of numbers.
    if (is_date_cell(top) && std::ranges::none_of(below, is_date_cell) &&
        std::ranges::any_of(below, may_be_value))
      return true;
    numbered &= top == std::to_string(column - unnamed) &&
                (unnamed == 1 || std::ranges::none_of(below, [](auto cell) {
                   return std::ranges::all_of(cell, is_digit);
                 }));
  }
  const bool only_words =
      std::ranges::any_of(first, is_word) && std::ranges::none_of(first, may_be_value, &Cell::text);
  if (only_words || (numbered && (width >= 4 || unnamed == 1))) return true;
  if (starts_with_years(rows, width, marks)) return true;
  if (stray_level || (numbered && rows.size() > 4)) ambiguous_header();
  return false;
}

// R leaves the column of row names out of the header.
bool has_row_names(std::span<const Row> rows) {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (!rows[at].text.starts_with('"') && rows[at].cells.front().text != std::to_string(at + 1))
      return false;
  }
  return !rows.empty();
}

// Without a header, only their quotes tell R's row names from a column of numbers.
bool has_quoted_count(std::span<const Row> rows) {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::string label = '"' + std::to_string(at + 1) + '"';
    const std::vector<Cell>& cells = rows[at].cells;
    if (!rows[at].text.starts_with(label) ||
        std::ranges::count(rows[at].text, '"') >= 2 * std::ssize(cells))
      return false;
  }
  return rows.size() > 2;
}

/// A faulty row is left to the parser, but here the header is at fault.
void require_header_fits(std::span<const Row> rows, std::size_t width) {
  const auto longer = [&](const Row& row) {
    return row.cells.size() > width && !row.cells.back().text.empty();
  };
  if (rows.size() < 3 || !std::ranges::all_of(rows, longer)) return;
  throw InputError{
      fmt::format("the header names {} columns, but the rows have {}; row labels need a name too, "
                  "and cells that hold the separator need quotes",
                  width, rows.front().cells.size())};
}

/// Skips leading comments, and returns the last one, in which NumPy puts a header.
std::string skip_comments(Window& window) {
  std::string last;
  for (auto line = window.peek_line(); line; line = window.peek_line()) {
    const std::string_view text = trim(*line);
    // A column of row numbers is often called #.
    const bool names_column = text.find_first_of(",;|") == 1 ||
                              (text.starts_with("#\t") && std::ranges::count(text, '\t') > 1);
    if (text.starts_with('#') && !starts_with_error_cell(text) && !names_column) {
      last = text.substr(1);
    } else if (!text.empty()) {
      break;
    }
    window.skip(line->size());
  }
  return last;
}

void name_columns(TableShape& shape, const std::vector<Cell>& header) {
  const std::size_t first = shape.columns.size() - header.size();
  if (first == 1) shape.columns.front().name.clear();
  std::set<std::string> names;
  for (std::size_t at = 0; at < header.size(); ++at) {
    std::string& name = shape.columns[first + at].name;
    name = header[at].unescaped();
    if (!name.empty() && !names.insert(name).second)
      throw InputError{"two columns are called " + quote(name)};
  }
}

/// "userId,1,2,3"
bool is_pivot_table(std::span<const Column> columns) {
  const auto is_numbered = [](const Column& column) { return parse_id(column.name).has_value(); };
  return columns.size() > 2 && lowercase(columns.front().name).ends_with("id") &&
         std::ranges::all_of(columns.subspan(1), is_numbered);
}

/// Row labels and the empty cell after a trailing separator are no columns.
void choose_columns(TableShape& shape, std::span<const Row> rows, bool header,
                    const Opening& opening) {
  const ReadOptions& options = opening.options;
  const std::size_t width = shape.columns.size();
  shape.used.assign(width, true);
  const auto blank = [&](std::size_t column) {
    return std::ranges::all_of(rows, [&](const Row& row) {
      return row.cells.size() != width || row.cells[column].text.empty();
    });
  };
  for (std::size_t column = 0; column < width; ++column) {
    std::string& name = shape.columns[column].name;
    if (!name.empty() && (header || column + 1 < width)) continue;
    if (blank(column)) {
      shape.used[column] = false;
    } else if (name.empty() && column == 0) {
      shape.used[column] = false;
      options.notice(opening.name +
                     ": the first column has no name, and is left out as row labels");
    } else if (name.empty()) {
      name = numbered_column(column);
    }
  }
  if (is_pivot_table(shape.columns)) {
    shape.used.front() = false;
    if (opening.demand.columns.empty())
      options.notice(fmt::format("{}: the column {} is left out as row labels", opening.name,
                                 quote(shape.columns.front().name)));
  }
  if (opening.demand.columns.empty()) return;
  std::vector<bool> wanted(width);
  const ColumnFinder finder{shape.columns};
  for (const std::string& name : opening.demand.columns) wanted[finder.find(name)] = true;
  if (opening.demand.last_column) {
    for (std::size_t column = width; column-- > 0;) {
      if (!shape.used[column]) continue;
      wanted[column] = true;
      break;
    }
  }
  shape.used = wanted;
}

}  // namespace

TableShape sniff_table(Opening& opening) {
  Window& window = opening.window;
  const ReadOptions& options = opening.options;
  const std::string comment = skip_comments(window);
  std::string_view first_line = trim(window.peek_line().value_or(""));
  // A live input may wait long for its second row, and a first row of numbers says enough.
  const bool plain_start =
      first_line.find_first_not_of("0123456789+-.,; \t") == std::string_view::npos;
  // A copy, since the window may have to look further.
  const std::string sample{window.sample(plain_start ? 1 : 2)};

  TableShape shape{.missing = options.missing,
                   .keeps_empty_rows = opening.demand.every_row,
                   .totals = {options, opening.demand}};
  const char separator = shape.dialect.separator =
      options.separator.value_or(detect_separator(sample));
  const std::vector<Row> all_rows = split_rows(sample, separator, most_sample_rows);
  if (all_rows.empty()) {
    throw InputError{sample.find('"') == std::string_view::npos ? "it has no rows"
                                                                : "a quote is not closed properly"};
  }
  std::span<const Row> rows = all_rows;
  std::size_t width = usual_width(rows).first;
  rows = rows.subspan(count_titles(rows, width));

  bool header = options.header ? *options.header : detect_header(rows, width, options.missing);
  const char* const data =
      header ? rows.front().text.data() + rows.front().text.size() : rows.front().text.data();
  const std::vector<Row> commented = split_rows(comment, separator, 1);
  const std::vector<Cell>* names = nullptr;
  if (header) {
    names = &rows.front().cells;
    shape.header_line = trim(rows.front().text);
    rows = rows.subspan(1);
    const bool row_names = has_row_names(rows) && rows.front().cells.size() == names->size() + 1;
    width = names->size() + (row_names ? 1 : 0);
    require_header_fits(rows, width);
  } else {
    width = rows.front().cells.size();
    header = !options.header && !commented.empty() && commented[0].cells.size() == width &&
             std::ranges::all_of(commented[0].cells, is_word) &&
             (separator != ' ' || width == 1 || comment.size() < 12 * width);
    if (header) names = &commented[0].cells;
  }
  shape.columns = numbered_columns(width);
  if (header) {
    name_columns(shape, *names);
  } else if (opening.demand.field_names.size() == width) {
    for (std::size_t at = 0; at < width; ++at)
      shape.columns[at].name = opening.demand.field_names[at];
  }
  if (!header && has_quoted_count(rows)) shape.columns.front().name.clear();
  choose_columns(shape, rows, header, opening);

  std::vector<std::vector<std::string_view>> cells(width);
  for (std::size_t at = 0; at < width; ++at) {
    if (shape.used[at]) cells[at] = column_cells(rows, width, at, options.missing);
  }
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.cells.size(); ++at)
      shape.totals.learn(at, row.cells[at].text);
  }
  const auto lines_in = [](std::string_view text) {
    return static_cast<std::uint64_t>(std::ranges::count(trim(text), '\n')) + 1;
  };
  shape.header_lines = header ? lines_in(shape.header_line) : 0;
  shape.has_rows = !rows.empty();
  shape.has_line_breaks =
      std::ranges::any_of(rows, [&](const Row& row) { return lines_in(row.text) > 1; });
  window.skip(static_cast<std::size_t>(data - sample.data()));
  type_columns(shape, cells, data, opening);
  return shape;
}

}  // namespace weir
