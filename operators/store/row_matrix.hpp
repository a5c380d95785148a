#pragma once

#include <weir/operators/store/row_store.hpp>

namespace weir {

/// Consecutive ids.
struct IdRange {
  std::uint64_t first = 0;
  std::uint64_t size = 0;
};

/// A store of rising rows, as a rectangular matrix A. Its vectors may lie in scratch. One of the
/// length of a row is held in memory for a product: whole if it fits, and otherwise by stripes of
/// columns, each of which takes a sweep.
class RowMatrix {
 public:
  /// The ranges hold all ids of the store.
  RowMatrix(SharedStore store, IdRange rows, IdRange columns, const Workspace& workspace);

  /// The memory that a matrix of that width takes for its products, if it has no stripes.
  static std::size_t least_bytes(std::size_t columns);

  [[nodiscard]] const SharedStore& store() const { return store_; }
  [[nodiscard]] IdRange rows() const { return rows_; }
  [[nodiscard]] IdRange columns() const { return columns_; }

  /// y = A x
  void times(const Chunk& x, const Chunk& y) const;

  /// y = Aᵀ x
  void transposed_times(const Chunk& x, const Chunk& y) const;

  /// y = AᵀA x. Each row is used twice while it is in the cache, so this is one sweep.
  void gram_times(const Chunk& x, const Chunk& y) const;

 private:
  [[nodiscard]] bool has_stripes() const { return stripe_ < columns_.size; }
  [[nodiscard]] std::span<const double> hold(const Chunk& x, IdRange stripe) const;
  template <typename Visit>
  void each_stripe(const Visit& visit) const;
  template <typename AddBlock>
  void sum_over_blocks(IdRange stripe, const Chunk& y, const AddBlock& add_block) const;

  SharedStore store_;
  IdRange rows_;
  IdRange columns_;
  Workspace workspace_;
  std::size_t stripe_;
  Chunk room_;  // A stripe of x, and of each lane's sum.
};

}  // namespace weir
