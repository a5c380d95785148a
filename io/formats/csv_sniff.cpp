#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/formats/csv_header.hpp>
#include <weir/io/formats/csv_sniff.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::size_t most_sample_rows = 1000;

// R leaves the column of row names out of the header.
bool has_row_names(std::span<const SampleRow> rows) {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (!rows[at].text.starts_with('"') && rows[at].cells.front().text != std::to_string(at + 1))
      return false;
  }
  return !rows.empty();
}

// Without a header, only their quotes tell R's row names from a column of numbers.
bool has_quoted_count(std::span<const SampleRow> rows) {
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
void require_header_fits(std::span<const SampleRow> rows, std::size_t width) {
  const auto longer = [&](const SampleRow& row) {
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

/// SampleRow labels and the empty cell after a trailing separator are no columns.
void choose_columns(TableShape& shape, std::span<const SampleRow> rows, bool header,
                    const Opening& opening) {
  const ReadOptions& options = opening.options;
  const std::size_t width = shape.columns.size();
  shape.used.assign(width, true);
  const auto blank = [&](std::size_t column) {
    return std::ranges::all_of(rows, [&](const SampleRow& row) {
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
  for (const std::string& name : opening.demand.columns)
    wanted[opening.demand.find(finder, name)] = true;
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
  const std::vector<SampleRow> all_rows = split_rows(sample, separator, most_sample_rows);
  if (all_rows.empty()) {
    throw InputError{sample.find('"') == std::string_view::npos ? "it has no rows"
                                                                : "a quote is not closed properly"};
  }
  std::span<const SampleRow> rows = all_rows;
  std::size_t width = usual_width(rows).first;
  rows = rows.subspan(count_titles(rows, width));

  bool header = options.header ? *options.header : detect_header(rows, width, options.missing);
  const char* const data =
      header ? rows.front().text.data() + rows.front().text.size() : rows.front().text.data();
  const std::vector<SampleRow> commented = split_rows(comment, separator, 1);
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
  for (const SampleRow& row : rows) {
    for (std::size_t at = 0; at < row.cells.size(); ++at)
      shape.totals.learn(at, row.cells[at].text);
  }
  const auto lines_in = [](std::string_view text) {
    return static_cast<std::uint64_t>(std::ranges::count(trim(text), '\n')) + 1;
  };
  shape.header_lines = header ? lines_in(shape.header_line) : 0;
  shape.has_rows = !rows.empty();
  shape.has_line_breaks =
      std::ranges::any_of(rows, [&](const SampleRow& row) { return lines_in(row.text) > 1; });
  window.skip(static_cast<std::size_t>(data - sample.data()));
  type_columns(shape, cells, data, opening);
  return shape;
}

}  // namespace weir
