#pragma once

#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/store/block.hpp>

// Blocks of whole rows of numbers. Each column has the narrowest form that loses nothing.
namespace weir {

/// How many rows of that width a block may have. Throws a BudgetError if not even one fits.
std::size_t rows_in_table_block(std::size_t columns);

/// Appends blocks to `out`. Each column of `rows` is one row of the table, and is finite.
void encode_table(const MatrixIn& rows, Buffer<std::byte>& out);

/// A view of a block whose positions are `table`.
class TableBlock {
 public:
  explicit TableBlock(const Block& block) : header_{block.header()}, bytes_{block.bytes()} {}

  /// Throws an InputError unless reading the block is safe.
  void check() const;

  [[nodiscard]] Index rows() const { return header_.count; }
  [[nodiscard]] Index columns() const { return static_cast<Index>(header_.highest_column) + 1; }

  using Values = Eigen::Ref<Eigen::RowVectorXd, 0, Eigen::InnerStride<>>;

  /// Fills `into` with the values of a column from row `first` on, without the block's weight.
  void decode(Index column, Index first, Values into) const;

  /// All of it, as encode_table() takes it.
  void decode(Matrix& rows) const;

 private:
  BlockHeader header_;
  std::span<const std::byte> bytes_;
};

}  // namespace weir
