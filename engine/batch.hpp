#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/engine/buffer.hpp>
#include <weir/engine/choices.hpp>
#include <weir/engine/dates.hpp>

namespace weir {

/// One value of a matrix. Ids are kept as the input spells them, and repeated positions add up.
struct Entry {
  std::uint64_t row;
  std::uint64_t column;
  double value;
};

enum class Layout : std::uint8_t {
  entries,      ///< A record is an entry, in any order.
  table,        ///< A record is a dense row.
  sparse_rows,  ///< A record is a run of entries that share their row.
};
constexpr auto choices(Layout /*tag*/) { return words("entries", "table", "sparse-rows"); }

/// What an entry says about the position opposite to it.
enum class Symmetry : std::uint8_t {
  general,    ///< Nothing.
  symmetric,  ///< It holds the same value.
  hermitian,  ///< It holds the conjugate.
  skew,       ///< It holds the negative.
  edge_list,  ///< Unknown until the end: edges may be listed once or in both directions.
};
constexpr auto choices(Symmetry /*tag*/) {
  return words("general", "symmetric", "hermitian", "skew-symmetric", "edges");
}

/// How the cells of a column read as numbers or dates.
struct ValueSpelling {
  char point = '.';
  DateOrder dates = DateOrder::unknown;

  bool operator==(const ValueSpelling&) const = default;
};

struct Column {
  std::string name;
  /// Values are then positions in Batch::levels.
  bool categorical = false;
  /// The true value is the stored one plus this. It keeps the digits of nanosecond timestamps.
  double origin = 0;
  /// The relative spacing of its values, if they were stored more coarsely than doubles.
  double rounding = 0;
  /// The order of its levels, if the input declares one.
  std::vector<std::string> level_order{};
  bool instants = false;  ///< Its values are dates or times, in seconds since 1970.
  /// Set if it is text only to tell groups apart, and would otherwise be numeric. See Demand::ids.
  std::optional<ValueSpelling> spelling{};

  bool operator==(const Column&) const = default;
};

/// The names that a matrix of a declared size brings for its rows and columns.
struct Labels {
  using TakeName = std::function<void(std::uint64_t id, std::string_view name)>;

  /// One for each id from Schema::first_id on, and no two alike; or none.
  std::vector<std::string> columns{};
  /// Goes through the names of the rows by rising id, if they have any. They need not fit in
  /// memory.
  std::function<void(const TakeName&)> each_row{};
};

/// What all batches of one input have in common.
struct Schema {
  std::string input = "the data";
  Layout layout = Layout::entries;
  Symmetry symmetry = Symmetry::general;
  bool complex = false;
  bool named = false;     ///< Ids stand for the strings in Batch::names.
  bool dense = false;     ///< Entries fill much of the declared size.
  bool labelled = false;  ///< Sparse rows carry one label each in Batch::values.
  /// The declared size, or 0 if there is none. Ids then run from `first_id`.
  std::uint64_t rows = 0;
  std::uint64_t width = 0;
  std::uint64_t first_id = 0;
  std::vector<Column> columns{};  ///< For a table. Rows of a declared width may have them too.
  double rounding = 0;            ///< Of entries, as in Column.
  bool bipartite = false;         ///< Rows and columns are different sets of vertices.
  /// Sparse rows without a declared width do not say where their ids start. The first rows may
  /// show it, and otherwise give the largest id among them.
  bool first_id_known = true;
  std::uint64_t largest_sampled_id = 0;
  /// Tells the rows of this input from those of another, where entries come in no order.
  std::uint64_t identity = 0;
  std::shared_ptr<const Labels> labels{};

  /// How far the types of a table's columns can be trusted.
  enum class Typing : std::uint8_t {
    certain,
    guessed,  ///< From the first rows of one producer among many.
    unknown,  ///< There is only a header.
  };
  Typing typing = Typing::certain;

  bool operator==(const Schema&) const = default;

  /// Whether rows of both have the same columns in the same places.
  [[nodiscard]] bool same_rows(const Schema& other) const {
    return this == &other ||
           (layout == other.layout && labelled == other.labelled && width == other.width &&
            first_id == other.first_id && first_id_known == other.first_id_known &&
            labels == other.labels && columns == other.columns);
  }
};

/// A run of consecutive records. Batches are recycled, so clear() keeps their memory.
struct Batch {
  std::shared_ptr<const Schema> schema;
  std::uint32_t input = 0;         ///< Which input of the pass, from 0.
  std::uint64_t first_record = 0;  ///< How many records of that input came before.

  Buffer<Entry> entries;
  Buffer<double> imaginary;  ///< One per entry, if the schema is complex.
  /// Two per entry, for its row and column, if the schema is named. An empty name stands for the
  /// id in decimal. They point into the input and last as long as the batch is in the graph.
  std::vector<std::string_view> names;
  /// Holds the names that the input does not spell as they are. Copies of the batch share it.
  std::shared_ptr<std::deque<std::string>> spelled_names;

  Buffer<std::uint32_t> row_ends;  ///< For sparse rows: where each one ends in `entries`.
  std::uint64_t empty_rows = 0;    ///< Further sparse rows that have no entry and no record.
  /// From this sparse row on, entries of a row may also have come before. See Demand::split_rows.
  std::optional<std::size_t> first_split_row;
  bool last = false;  ///< Its input is known to end here, in good order.

  Buffer<double> values;             ///< A table, row by row, with NaN for a missing value.
  std::span<const double> borrowed;  ///< Stands in for `values` to spare a copy.
  /// The table is known to hold neither NaN nor infinity. own_table() resets it.
  bool finite = false;
  std::vector<std::vector<std::string>> levels;  ///< Per column, if any is categorical.

  /// How many further records of this stretch a filter has left out.
  std::size_t left_out = 0;

  [[nodiscard]] std::span<const double> table() const {
    return borrowed.empty() ? std::span<const double>{values} : borrowed;
  }

  /// The table, for changing in place.
  [[nodiscard]] std::span<double> own_table();

  [[nodiscard]] std::span<const Entry> sparse_row(std::size_t row) const {
    const std::size_t begin = row == 0 ? 0 : row_ends[row - 1];
    return {entries.data() + begin, row_ends[row] - begin};
  }

  [[nodiscard]] std::size_t records() const;

  /// Keeps a name for as long as the batch or a copy of it.
  std::string_view keep_name(std::string name);

  /// Drops all records but the first `count`.
  void truncate(std::size_t count);

  /// Becomes a copy of some rows of another batch.
  void select(const Batch& from, std::span<const std::uint32_t> records);

  void clear();
};

}  // namespace weir
