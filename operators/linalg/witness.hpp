#pragma once

#include <cmath>
#include <limits>

#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/linalg/which.hpp>

namespace weir {

/// Rules out an eigenvalue at or beyond μ that a Lanczos search has not seen yet.
///
/// If u were its vector, uᴴvⱼ = wⱼ uᴴv₁, where the wⱼ follow the recurrence of the basis with μ in
/// place of A. Since Σ |uᴴvⱼ|² ≤ 1, |uᴴv₁| ≤ 1/‖w‖. For a random v₁ of length n, that has a chance
/// of about √n/‖w‖.
class Witness {
 public:
  /// μ is the value of that sort key, or both such values.
  Witness(double key, Which which, Index columns)
      : places_{which == Which::smallest ? -key : key, which == Which::largest ? key : -key},
        shadow_{Eigen::MatrixX2d::Zero(columns, 2)} {
    shadow_.row(0).setOnes();
  }

  /// A times the last column had those coefficients along the columns, and `length` beside them.
  void extend(const VectorIn& coefficients, double length) {
    const Index size = coefficients.size();
    shadow_.row(size) = (places_.cwiseProduct(shadow_.row(size - 1)) -
                         coefficients.transpose() * shadow_.topRows(size)) /
                        length;
    growth_ = length == 0 ? std::numeric_limits<double>::infinity()
                          : shadow_.topRows(size + 1).colwise().norm().minCoeff();
  }

  void restart(const MatrixIn& weights) {
    const Eigen::MatrixX2d mixed = weights.transpose() * shadow_.topRows(weights.rows());
    shadow_.topRows(weights.cols()) = mixed;
    shadow_.row(weights.cols()) = shadow_.row(weights.rows());
  }

  [[nodiscard]] double chance(Index length) const {
    return std::sqrt(static_cast<double>(length)) / growth_;
  }

 private:
  Eigen::RowVector2d places_;
  Eigen::MatrixX2d shadow_;
  double growth_ = 1;
};

}  // namespace weir
