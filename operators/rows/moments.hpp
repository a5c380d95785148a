#pragma once

#include <cstdint>
#include <span>

#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/linalg/double_double.hpp>
#include <weir/operators/rows/sparse_panel.hpp>

namespace weir {

/// Adds up the second moments Σ x xᵀ of rows x, in a lower triangle that is stored row by row and
/// belongs to the caller. A covariance keeps its cells as doubles, and a regression as
/// DoubleDouble.
template <typename Cell>
class Moments {
 public:
  static constexpr std::size_t most_slots = 65536;

  /// `diagonal_share` is 1, or 1/2 for a triangle L that stands for L + Lᵀ.
  explicit Moments(Cell* cells, double diagonal_share = 1)
      : cells_{cells}, diagonal_share_{diagonal_share} {}

  /// Adds the upper triangle of a matrix over the first slots.
  void add_products(const MatrixIn& products, double factor = 1) const;

  /// Adds X Xᵀ, where X has a column for each row. The products are summed in double precision.
  void add_dense(const MatrixIn& x, double factor = 1) const;

  /// Adds rows over `size` slots. Each product is as exact as a cell.
  void add_sparse(const SparsePanel& panel, std::size_t size) const;

  /// Adds a triangle whose slot i is slot `places[i]` here.
  void add_triangle(std::span<const Cell> cells, std::span<const std::uint32_t> places) const;

 private:
  [[nodiscard]] Cell* row(std::size_t at) const { return cells_ + at * (at + 1) / 2; }

  Cell* cells_;
  double diagonal_share_;
};

extern template class Moments<double>;
extern template class Moments<DoubleDouble>;

}  // namespace weir
