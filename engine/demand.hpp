#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/columns.hpp>

namespace weir {

enum class Records : std::uint8_t {
  natural,          ///< Whatever the format holds: entries from Matrix Market, rows from CSV.
  entries,          ///< The entries of a square matrix.
  rows,             ///< Whole rows; a file of entries must be grouped by row.
  rows_or_entries,  ///< Rows where the format has them, or else entries in any order.
  matrix,           ///< Rows or entries of a matrix of any shape, an edge list among them.
};

/// What the sinks of a graph need. The source reads it, and parses nothing else.
struct Demand {
  Records records = Records::natural;
  std::vector<std::string> columns{};  ///< Of a table; empty for all.
  bool last_column = false;            ///< The last one as well.
  std::vector<std::string> categorical{};
  /// The columns of earlier data, which lend their types to those of the same name.
  std::vector<Column> known_columns{};
  /// All fields of an earlier table in their order, for a later one that has no header. Of an edge
  /// list, the names of its two ends.
  std::vector<std::string> field_names{};
  /// A row of empty cells is a record too, so that output lines up with the input.
  bool every_row = false;
  bool labels = true;  ///< Whether those of sparse rows are needed.
  /// Whether the two columns of an edge list are different sets, if that is settled.
  std::optional<bool> bipartite{};
  /// With Records::rows, a row may come in several parts, or a declared matrix as entries.
  bool split_rows = false;
  bool in_order = false;  ///< The rows of one file must come before those of the next.

  /// Columns that tell groups apart by their spelling. They may come as text or as whole numbers
  /// below 2^53, which are faster, and that may change from batch to batch.
  std::vector<std::string> ids{};
  /// Those of them whose values are needed too. If they are numeric, they get a Column::spelling.
  std::vector<std::string> valued_ids{};
  bool reads_spellings = false;  ///< Such text can stand for any of the columns.
  /// Where the user has named a column, for the message if there is none.
  std::map<std::string, std::string> mentions{};

  /// The position of one of `columns`.
  [[nodiscard]] std::size_t find(const ColumnFinder& finder, const std::string& name) const;

  /// Widens this to serve another sink too.
  void include(const Demand& other);
};

}  // namespace weir
