#include <algorithm>
#include <cmath>
#include <limits>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/krylov.hpp>
#include <weir/operators/linalg/lanczos_search.hpp>
#include <weir/operators/linalg/own_precision.hpp>

namespace weir {
namespace {

constexpr Index always_dense = 200;
constexpr Index largest_dense = 4000;

Chunk borrow(const double* values, Index size) {
  return Chunk{std::as_writable_bytes(std::span{const_cast<double*>(values), to_size(size)})};
}

/// `all` has each eigenvalue once for each plane.
void note_unlisted_twins(const Vector& all, Index planes, LongSpectrum& found) {
  for (const double value : found.values) {
    const auto count_equal = [&](const Vector& values) {
      return ((values.array() - value).abs() <= found.resolution).count();
    };
    found.has_unlisted_twin.push_back(count_equal(all) > planes * count_equal(found.values));
  }
}

LongSpectrum solve_dense(const LongHermitian& matrix, Index count, Which which) {
  const Index size = matrix.order * matrix.planes;
  const auto multiply = [&](const Vector& x, VectorOut y) {
    matrix.multiply(borrow(x.data(), size), borrow(y.data(), size));
  };
  Matrix dense(size, size);
  for (Index at = 0; at < size; ++at) multiply(Vector::Unit(size, at), dense.col(at));
  if (!dense.allFinite()) throw_overflow();
  LongSpectrum found{.values = Vector(count), .residuals = Vector(count)};
  Matrix vectors(size, count);
  Vector image(size);
  Index taken = 0;
  const Vector all = diagonalize(dense);
  for (const Index at : by_merit(all, which)) {
    if (taken == count) break;
    // A complex vector x comes a second time, as ix.
    Vector x = dense.col(at);
    project_out(vectors.leftCols(taken), matrix.planes, x);
    if (!(x.norm() > 0.05)) continue;
    project_out(vectors.leftCols(taken), matrix.planes, x);
    x.normalize();
    multiply(x, image);
    found.values(taken) = x.dot(image);
    found.residuals(taken) = (image - found.values(taken) * x).stableNorm();
    found.vectors.push_back(Chunk::allocate(to_size(size) * sizeof(double)));
    as_vector(found.vectors.back().as<double>()) = x;
    vectors.col(taken++) = x;
  }
  found.resolution = least_resolution * all.lpNorm<Eigen::Infinity>();
  note_unlisted_twins(all, matrix.planes, found);
  return found;
}

LongSpectrum solve_by_size(const LongHermitian& matrix, const LanczosOptions& options,
                           const Workspace& workspace) {
  const Index size = matrix.order * matrix.planes;
  if (options.count == 0 || size <= std::max(always_dense, matrix.planes * options.basis_size()))
    return solve_dense(matrix, std::min(options.count, matrix.order), options.which);
  const bool dense_fits =
      size <= largest_dense && 3 * to_size(size * size) * sizeof(double) <= options.dense_bytes;
  LanczosOptions search = options;
  // By then a dense solve would have been quicker.
  if (dense_fits) search.max_products = std::min(options.max_products, size);
  LongSpectrum found = lanczos_search(matrix, search, workspace);
  if (found.converged || found.interrupted || !dense_fits) return found;
  found = {};
  return solve_dense(matrix, options.count, options.which);
}

}  // namespace

LongSpectrum extreme_eigenpairs(const LongHermitian& matrix, const LanczosOptions& options,
                                const Workspace& workspace) {
  LongSpectrum found = solve_by_size(matrix, options, workspace);
  if (options.own_precision && found.converged)
    bring_to_own_precision(matrix, options, workspace, found);
  return found;
}

Spectrum extreme_eigenpairs(const Hermitian& matrix, const LanczosOptions& options) {
  const LongHermitian in_chunks{matrix.order, matrix.planes, [&](const Chunk& x, const Chunk& y) {
                                  Eigen::Map<Vector> image = as_vector(y.as<double>());
                                  matrix.multiply(as_vector(x.as<double>()), image);
                                }};
  LongSpectrum found =
      extreme_eigenpairs(in_chunks, options, Workspace{std::numeric_limits<std::size_t>::max()});
  Spectrum spectrum{found.values, Matrix(matrix.size(), found.values.size()), found.residuals,
                    found.converged, found.precise};
  for (Index at = 0; at < found.values.size(); ++at)
    spectrum.vectors.col(at) =
        as_vector(std::exchange(found.vectors[to_size(at)], {}).as<double>());
  return spectrum;
}

// The basis, and a few temporaries of the search and of the product.
Index lanczos_vectors(Index count) { return usual_basis(count) + 5; }

double product_squared(const VectorIn& a, const VectorIn& b, Index planes) {
  const Index order = a.size() / 2;
  const double imaginary =
      planes == 1 ? 0 : a.head(order).dot(b.tail(order)) - a.tail(order).dot(b.head(order));
  return square(a.dot(b)) + square(imaginary);
}

void project_out(const MatrixIn& basis, Index planes, Vector& x) {
  const Index order = x.size() / 2;
  for (const auto& column : basis.colwise()) {
    x -= column.dot(x) * column;
    if (planes == 1) continue;
    const double turned =
        column.head(order).dot(x.tail(order)) - column.tail(order).dot(x.head(order));
    x.head(order) += turned * column.tail(order);
    x.tail(order) -= turned * column.head(order);
  }
}

Vector random_vector(Index size, Random random) {
  return Vector::NullaryExpr(
      size, [&](Index at) { return (random.uniform(to_size(at)) - 0.5) * std::sqrt(12.0); });
}

}  // namespace weir
