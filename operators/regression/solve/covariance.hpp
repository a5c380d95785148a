#pragma once

#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// That of the reported coefficients that are not aliased, as scale · U M Uᵀ. U is R⁻¹, but for the
/// intercept's row. The meat M is then that of orthonormal columns, and so is well conditioned
/// however the columns are.
struct Covariance {
  [[nodiscard]] Vector variances() const;

  /// Of some combinations of the coefficients, which are the rows of the argument.
  [[nodiscard]] Matrix of(const MatrixIn& combinations) const;
  [[nodiscard]] Matrix whole() const;

  /// Sets negative eigenvalues to zero, and returns whether there were any.
  bool make_semidefinite();

  Matrix root;
  Matrix meat{};  ///< Empty for the identity.
  double scale = 1;
};

/// vᵀV⁻¹v over the number of values, or NaN if their covariance V is singular.
double wald_statistic(Matrix covariance, Vector values);

}  // namespace weir
