#pragma once

#include <vector>

#include <weir/io/formats/csv_totals.hpp>
#include <weir/io/formats/format.hpp>
#include <weir/io/text/cells.hpp>

namespace weir {

/// What the first rows of a table show about all of it.
struct TableShape {
  Dialect dialect;
  std::vector<Column> columns;  ///< One for each field of a row.
  std::vector<bool> used;
  std::string header_line;
  MissingMarks missing;
  bool keeps_empty_rows = false;
  TotalRows totals;
  std::uint64_t header_lines = 0;
  bool has_rows = true;
  /// Fields of Demand::ids that seem to hold whole numbers.
  std::vector<std::size_t> numeric_ids{};
  bool has_line_breaks = false;  ///< Inside quoted cells.
};

/// Looks at the first rows, and skips any title and header. Throws an InputError that names the
/// option to give where they can be read in two ways.
TableShape sniff_table(Opening& opening);

}  // namespace weir
