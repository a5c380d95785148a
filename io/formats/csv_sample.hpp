#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/text/cells.hpp>

// The first rows of a table, cut into cells.
namespace weir {

struct SampleRow {
  std::string_view text;
  std::vector<Cell> cells;

  [[nodiscard]] std::size_t filled() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(cells, [](const Cell& cell) { return !cell.text.empty(); }));
  }
};

/// Rows that are neither empty nor comments, up to the first that cannot be split.
std::vector<SampleRow> split_rows(std::string_view text, char separator, std::size_t most);

/// The commonest number of cells and how many rows have it. A tie goes to the earlier rows,
/// unless they have a single cell.
std::pair<std::size_t, std::size_t> usual_width(std::span<const SampleRow> rows);

char detect_separator(std::string_view sample);

/// The cells of a column that are not missing, from the rows of that width.
std::vector<std::string_view> column_cells(std::span<const SampleRow> rows, std::size_t width,
                                           std::size_t column, const MissingMarks& marks);

}  // namespace weir
