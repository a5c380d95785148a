#include <map>

#include <weir/io/formats/csv_sample.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::size_t rows_for_separator = 24;

/// "1,5 2,5" splits evenly at its commas too.
bool has_decimal_commas(std::span<const SampleRow> rows) {
  const auto decimal = [](const Cell& cell) {
    return parse_number(cell.text, ',') && is_digit(cell.text.back()) &&
           !cell.text.starts_with(',');
  };
  return rows.size() > 1 && std::ranges::all_of(rows.subspan(1), [&](const SampleRow& row) {
           return row.cells.size() > 1 && std::ranges::all_of(row.cells, decimal);
         });
}

}  // namespace

std::vector<SampleRow> split_rows(std::string_view text, char separator, std::size_t most) {
  std::vector<SampleRow> rows;
  std::uint64_t lines = 0;
  try {
    while (!text.empty() && rows.size() < most) {
      SampleRow row{text, {}};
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

std::pair<std::size_t, std::size_t> usual_width(std::span<const SampleRow> rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const SampleRow& row : rows) ++counts[row.cells.size()];
  std::pair<std::size_t, std::size_t> best{1, 0};
  for (const SampleRow& row : rows) {
    const std::size_t width = row.cells.size();
    if (width > 1 && counts[width] > best.second) best = {width, counts[width]};
  }
  return best;
}

char detect_separator(std::string_view sample) {
  char best = ',';
  std::size_t best_rows = 0;
  // In this order of preference, as "1,5;2,5" splits evenly in two ways.
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const std::vector<SampleRow> rows = split_rows(sample, separator, rows_for_separator);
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

std::vector<std::string_view> column_cells(std::span<const SampleRow> rows, std::size_t width,
                                           std::size_t column, const MissingMarks& marks) {
  std::vector<std::string_view> cells;
  for (const SampleRow& row : rows) {
    if (row.cells.size() == width && !is_missing(row.cells[column].text, marks))
      cells.push_back(row.cells[column].text);
  }
  return cells;
}

}  // namespace weir
