#include <algorithm>
#include <limits>

#include <weir/operators/regression/solve/covariance.hpp>

namespace weir {
namespace {

// Squaring has left a correlation matrix with a smaller pivot singular to within rounding.
constexpr double least_wald_pivot = 1e-6;
// A smaller share of the largest eigenvalue is rounding.
constexpr double least_negative_eigenvalue = 1e-12;
constexpr Index variances_at_once = 256;

Matrix times_transposed(const MatrixIn& a, const MatrixIn& b) {
  Matrix product = Matrix::Zero(a.rows(), b.rows());
  if (a.size() > 0 && b.size() > 0) multiply_transposed(a, b, product);
  return product;
}

Matrix sandwiched(const MatrixIn& bread, const Matrix& meat) {
  Matrix product =
      times_transposed(meat.size() == 0 ? Matrix{bread} : times_transposed(bread, meat), bread);
  product.triangularView<Eigen::StrictlyLower>() = product.transpose();
  return product;
}

}  // namespace

Vector Covariance::variances() const {
  Vector sums = Vector::Zero(root.rows());
  if (meat.size() == 0) {
    for (const auto& column : root.colwise()) sums += column.cwiseAbs2();
    return scale * sums;
  }
  for (Index first = 0; first < root.rows(); first += variances_at_once) {
    const auto rows = root.middleRows(first, std::min(variances_at_once, root.rows() - first));
    sums.segment(first, rows.rows()) =
        times_transposed(rows, meat).cwiseProduct(rows).rowwise().sum();
  }
  return scale * sums.cwiseMax(0);
}

Matrix Covariance::of(const MatrixIn& combinations) const {
  return scale * sandwiched(times_transposed(combinations, root.transpose()), meat);
}

Matrix Covariance::whole() const { return scale * sandwiched(root, meat); }

// Cameron, Gelbach and Miller's remedy, which fixest has too.
bool Covariance::make_semidefinite() {
  if (meat.size() == 0 || !meat.allFinite()) return false;
  Matrix vectors = meat;
  const Vector of_meat = diagonalize(vectors);
  if (of_meat(0) >= -least_negative_eigenvalue * of_meat.cwiseAbs().maxCoeff()) return false;
  vectors = sandwiched(root, meat);
  const Vector values = diagonalize(vectors);
  root = vectors * values.cwiseMax(0).cwiseSqrt().asDiagonal();
  meat = {};
  return true;
}

double wald_statistic(Matrix covariance, Vector values) {
  constexpr double no_statistic = std::numeric_limits<double>::quiet_NaN();
  const Vector scaling = covariance.diagonal().cwiseSqrt().cwiseInverse();
  if (values.size() == 0 || !scaling.allFinite()) return no_statistic;
  covariance = scaling.asDiagonal() * covariance * scaling.asDiagonal();
  values.array() *= scaling.array();
  if (!cholesky_upper(covariance) || covariance.diagonal().minCoeff() < least_wald_pivot)
    return no_statistic;
  solve_upper(covariance, values, true);
  return values.squaredNorm() / static_cast<double>(values.size());
}

}  // namespace weir
