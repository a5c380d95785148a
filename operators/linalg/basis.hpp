#pragma once

#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// Long orthonormal vectors of one or two planes. Their work is shared out by rows.
class Basis {
 public:
  Basis(Index order, Index planes, Index capacity)
      : vectors{large_matrix(order * planes, capacity)}, order_{order}, planes_{planes} {}

  /// The products of column `at` with `count` columns from `first` on, and then with itself. Any
  /// imaginary parts are in a second column.
  [[nodiscard]] Matrix products(Index first, Index count, Index at) const;

  /// Takes those multiples of the columns from `first` on off column `at`, and returns its length.
  double subtract(Index first, const MatrixIn& multiples, Index at);

  void scale(Index at, double factor);

  /// Replaces the columns from `first` on by their mixtures, one to a column of `weights`.
  void mix(Index first, const Matrix& weights);

  Matrix vectors;

 private:
  [[nodiscard]] std::size_t tasks() const;
  template <typename Visit>
  void each_block(const Visit& visit) const;

  Index order_;
  Index planes_;
};

}  // namespace weir
