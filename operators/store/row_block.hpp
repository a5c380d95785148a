#pragma once

#include <cstdint>
#include <span>

#include <weir/operators/store/block_layout.hpp>

// Blocks of compressed sparse rows, which products read as they lie.
namespace weir {

/// Rows that each have an entry, and whose columns rise.
struct RowList {
  [[nodiscard]] std::size_t rows() const { return ids.size(); }
  [[nodiscard]] std::size_t begin_of(std::size_t row) const { return row == 0 ? 0 : ends[row - 1]; }

  void push(std::uint64_t column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }

  /// Does nothing if nothing was pushed since the last row.
  void end_row(std::uint64_t id);

  /// Takes entries in any order, and adds up those of one column.
  void add_row(std::uint64_t id, std::span<const Entry> entries);

  void clear();

  Buffer<std::uint64_t> ids;
  Buffer<std::uint32_t> ends;
  Buffer<std::uint64_t> columns;
  Buffer<double> values;
};

/// Appends the rows to `out` as blocks. One that is too long for a block is cut into partial ones.
/// With `partial`, the list has one row, which goes on elsewhere.
void encode_rows(const RowList& list, Buffer<std::byte>& out, bool partial = false);

/// Turns entries that are sorted by row and column into blocks, and adds up their repeats.
class RowWriter {
 public:
  void add(std::uint64_t row, std::uint64_t column, double value) {
    if (row == row_ && !list_.columns.empty() && column == list_.columns.back()) {
      list_.values.back() += value;
      return;
    }
    if (row != row_ || list_.columns.size() == most_block_entries) make_room(row);
    list_.push(column, value);
  }

  /// The next entry begins a new row.
  void finish();

  Buffer<std::byte> blocks;

 private:
  void make_room(std::uint64_t next_row);

  RowList list_;
  std::uint64_t row_ = 0;
  bool partial_ = false;  // The start of the row in hand has been written.
};

/// Stands in for the columns of a dense row.
struct AllColumns {
  std::size_t operator[](std::size_t at) const { return at; }
  AllColumns operator+(std::size_t /*offset*/) const { return *this; }
};

/// Stands in for values that are all the same.
struct SameValues {
  double operator[](std::size_t /*at*/) const { return value; }
  SameValues operator+(std::size_t /*offset*/) const { return *this; }

  double value;
};

/// A view of a block whose positions are `rows`.
class RowBlock {
 public:
  explicit RowBlock(const Block& block)
      : header{block.header()}, layout_{header}, bytes_{block.bytes().data()} {}

  /// Throws an InputError unless reading the block is safe.
  void check() const;

  [[nodiscard]] std::size_t rows() const { return header.runs; }

  /// Calls `visit(row, count, columns, values)` for each row. Rows and columns count from the
  /// block's lowest, and the values lack its weight. Both are indexed like arrays.
  template <typename Visit>
  void each_row(const Visit& visit) const {
    switch (header.column_bytes()) {
      case 0:
        return with_values(AllColumns{}, visit);
      case sizeof(std::uint16_t):
        return with_values(at<std::uint16_t>(layout_.columns), visit);
      case sizeof(std::uint32_t):
        return with_values(at<std::uint32_t>(layout_.columns), visit);
      default:
        return with_values(at<std::uint64_t>(layout_.columns), visit);
    }
  }

  void decode(double weight, RowList& list) const;
  void decode(double weight, std::span<Entry> entries) const;

  BlockHeader header;

 private:
  template <typename T>
  [[nodiscard]] const T* at(std::size_t offset) const {
    return reinterpret_cast<const T*>(bytes_ + offset);
  }

  template <typename Columns, typename Visit>
  void with_values(Columns columns, const Visit& visit) const {
    switch (header.real) {
      case ValueForm::constant:
        return with_both(columns, SameValues{*at<double>(layout_.values)}, visit);
      case ValueForm::byte:
        return with_both(columns, at<std::uint8_t>(layout_.values), visit);
      case ValueForm::single:
        return with_both(columns, at<float>(layout_.values), visit);
      default:
        return with_both(columns, at<double>(layout_.values), visit);
    }
  }

  template <typename Columns, typename Values, typename Visit>
  void with_both(Columns columns, Values values, const Visit& visit) const {
    const auto* const offsets = at<std::uint16_t>(layout_.rows);
    const auto* const ends = at<std::uint16_t>(layout_.ends);
    for (std::size_t row = 0, begin = 0; row < rows(); begin = ends[row++])
      visit(std::size_t{offsets[row]}, ends[row] - begin, columns + begin, values + begin);
  }

  RowLayout layout_;
  const std::byte* bytes_;
};

}  // namespace weir
