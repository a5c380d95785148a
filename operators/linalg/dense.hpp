#pragma once

#include <cstddef>
#include <span>

#include <Eigen/Core>

#include <weir/engine/buffer.hpp>

// BLAS and LAPACK on Eigen's types. They are called by name, because EIGEN_USE_BLAS would change
// Eigen's templates for a host program too.
namespace weir {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using MatrixIn = Eigen::Ref<const Matrix>;
using VectorIn = Eigen::Ref<const Vector>;
using VectorOut = Eigen::Ref<Vector>;

constexpr Index to_index(std::size_t count) { return static_cast<Index>(count); }
constexpr std::size_t to_size(Index count) { return static_cast<std::size_t>(count); }
constexpr double square(double x) { return x * x; }

inline Eigen::Map<const Vector> as_vector(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}
inline Eigen::Map<Vector> as_vector(std::span<double> values) {
  return {values.data(), std::ssize(values)};
}

/// A matrix whose values are not set yet.
template <typename Dense = Matrix>
Dense large_matrix(Index rows, Index columns) {
  Dense matrix(rows, columns);
  prefer_huge_pages(matrix.data(), to_size(matrix.size()) * sizeof(*matrix.data()));
  return matrix;
}

double dot(std::size_t count, const double* x, const double* y);

/// y += factor x
void axpy(std::size_t count, double factor, const double* x, double* y);

/// y += factor a x, or factor aᵀ x
void add_product(const MatrixIn& a, bool transposed, const VectorIn& x, double factor, VectorOut y);

/// c = factor a bᵀ + keep c
void multiply_transposed(const MatrixIn& a, const MatrixIn& b, Eigen::Ref<Matrix> c,
                         double factor = 1, double keep = 0);

/// The upper triangle of c = a aᵀ + keep c.
void square_upper(const MatrixIn& a, Eigen::Ref<Matrix> c, double keep = 0);

/// The upper triangle of c = a bᵀ + b aᵀ + keep c.
void cross_upper(const MatrixIn& a, const MatrixIn& b, Eigen::Ref<Matrix> c, double keep = 0);

/// Replaces the upper triangle by R with RᵀR = a. Returns false unless `a` is positive definite.
bool cholesky_upper(Matrix& a);

Matrix inverse_upper(const Matrix& r);

/// x = R⁻¹ x, or R⁻ᵀ x, for the leading part of an upper triangle that matches x.
void solve_upper(const Matrix& r, VectorOut x, bool transposed = false);

/// x = R x, or Rᵀ x, likewise.
void multiply_upper(const Matrix& r, VectorOut x, bool transposed = false);

/// Rising eigenvalues of a symmetric matrix, which is replaced by its eigenvectors.
Vector diagonalize(Matrix& a);

}  // namespace weir
