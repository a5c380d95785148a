#include <algorithm>
#include <limits>
#include <numeric>

#include <Eigen/Jacobi>

#include <weir/operators/linalg/graded.hpp>

// A = D R D, where R has ones on its diagonal. With R = BᵀB, the eigenpairs of A are the squared
// singular values and the right singular vectors of B D. One-sided Jacobi finds those to high
// relative accuracy whatever D is (Demmel and Veselić).
namespace weir {
namespace {

constexpr int most_jacobi_sweeps = 40;

/// Rotates pairs of columns until all are orthogonal. `turns` gets the same rotations.
bool orthogonalise_columns(Matrix& columns, Matrix& turns, double rounding, const Vector& scales) {
  const auto is_zero = [&](Index at, double squares) {
    return squares <= square(rounding * turns.col(at).cwiseAbs().dot(scales));
  };
  for (int sweep = 0; sweep < most_jacobi_sweeps; ++sweep) {
    bool settled = true;
    for (Index i = 0; i < columns.cols(); ++i) {
      for (Index j = i + 1; j < columns.cols(); ++j) {
        const double left = columns.col(i).squaredNorm();
        const double right = columns.col(j).squaredNorm();
        const double product = columns.col(i).dot(columns.col(j));
        if (std::abs(product) <= rounding * std::sqrt(left) * std::sqrt(right) ||
            is_zero(i, left) || is_zero(j, right))
          continue;
        Eigen::JacobiRotation<double> rotation;
        rotation.makeJacobi(left, product, right);
        columns.applyOnTheRight(i, j, rotation);
        turns.applyOnTheRight(i, j, rotation);
        settled = false;
      }
    }
    if (settled) return true;
  }
  return false;
}

}  // namespace

Spectrum graded_eigenpairs(Matrix matrix) {
  const Index order = matrix.rows();
  const double rounding = 8 * static_cast<double>(order) * std::numeric_limits<double>::epsilon();
  const Vector scales = matrix.diagonal().cwiseMax(0).cwiseSqrt();
  const Vector inverse = (scales.array() > 0).select(scales.cwiseInverse(), 0);
  matrix = inverse.asDiagonal() * matrix * inverse.asDiagonal();
  const Vector roots = diagonalize(matrix).cwiseMax(0).cwiseSqrt();
  matrix.transposeInPlace();
  matrix = roots.asDiagonal() * matrix * scales.asDiagonal();

  Matrix turns = Matrix::Identity(order, order);
  const bool converged = orthogonalise_columns(matrix, turns, rounding, scales);
  const Vector values = matrix.colwise().squaredNorm();
  std::vector<Index> falling(to_size(order));
  std::iota(falling.begin(), falling.end(), 0);
  std::ranges::stable_sort(falling, std::greater{}, values);
  matrix = turns(Eigen::all, falling);
  // A change of ε in each entry of R moves an eigenvalue by at most ε (Σ |vᵢ| dᵢ)².
  const Vector errors = rounding * (matrix.cwiseAbs().transpose() * scales).cwiseAbs2();
  return {values(falling), std::move(matrix), errors, converged};
}

}  // namespace weir
