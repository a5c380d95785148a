#include <weir/operators/linalg/lanczos.hpp>

#include "support.hpp"

namespace weir::test {

TEST_CASE("Lanczos finds every copy of the extreme eigenvalues, at any scale") {
  constexpr Index order = 3000;
  const Index planes = GENERATE(1, 2);
  const double scale = GENERATE(1e-200, 1.0, 1e200);
  const Which which = GENERATE(Which::largest, Which::smallest, Which::magnitude);
  Vector diagonal = Vector::LinSpaced(order, -1, 1);
  diagonal.head(7) << 3, 3, 3, 2, -2.5, -2.5, -1.5;
  // A reflection with a complex normal hides the diagonal.
  const Vector normal = random_vector(planes * order, Random{1}).normalized();
  const auto reflect = [&](const Vector& x) {
    Vector beside = x;
    project_out(normal, planes, beside);
    return Vector{2 * beside - x};
  };
  const Hermitian matrix{order, planes, [&](const VectorIn& x, VectorOut y) {
                           y = scale *
                               reflect(diagonal.replicate(planes, 1).cwiseProduct(reflect(x)));
                         }};
  const Spectrum found = extreme_eigenpairs(matrix, {.count = 5, .which = which});
  std::ranges::sort(std::span{diagonal.data(), order}, std::greater{},
                    [&](double value) { return sort_key(value, which); });
  CHECK(found.converged);
  for (Index at = 0; at < 5; ++at) {
    CHECK(found.values(at) / scale == near(diagonal(at)));
    CHECK(found.residuals(at) / scale < 1e-9);
    Vector beside = found.vectors.col(at);
    project_out(found.vectors.leftCols(at), planes, beside);
    CHECK(beside.norm() == near(1));
  }
}

TEST_CASE("Lanczos finds repeats inside a cluster, below an outlier, with its basis anywhere") {
  constexpr Index order = 20'000;
  constexpr std::size_t vector_bytes = order * sizeof(double);
  Vector diagonal = Vector::LinSpaced(order, -1, 1);
  diagonal.head(20) = Vector::LinSpaced(20, 1.5, 1.4);
  diagonal.segment(20, 3) << 40, diagonal(1), diagonal(GENERATE(1, 3));
  const LongHermitian matrix{order, 1, [&](const Chunk& x, const Chunk& y) {
                               Vector own(order);
                               x.read(0, std::span{own.data(), order});
                               own.array() *= diagonal.array();
                               y.write(0, std::span{own.data(), order});
                             }};
  const std::size_t vectors_in_memory = GENERATE(0U, 2U, 12U, 100U);
  const Workspace workspace{vectors_in_memory * vector_bytes, Scratch::open({})};
  const LongSpectrum found = extreme_eigenpairs(matrix, {.count = 8, .basis = 40}, workspace);
  CHECK((workspace.scratch()->peak() == 0) == (vectors_in_memory == 100));
  Vector expected = diagonal;
  std::ranges::sort(std::span{expected.data(), order}, std::greater{});
  Matrix vectors(order, 8);
  for (Index at = 0; at < 8; ++at)
    found.vectors.at(to_size(at)).read(0, std::span{vectors.col(at).data(), order});
  CHECK(found.converged);
  CHECK((found.values - expected.head(8)).norm() < 1e-12);
  CHECK((diagonal.asDiagonal() * vectors - vectors * found.values.asDiagonal()).norm() < 1e-10);
  CHECK((vectors.transpose() * vectors - Matrix::Identity(8, 8)).norm() < 1e-10);
}

TEST_CASE("neither a loose tolerance nor a dominant eigenvalue hides a repeated one") {
  const auto [largest, tolerance] =
      GENERATE(table<double, double>({{1.01, 3e-3}, {1e5, 1e-3}, {1e11, 1e-11}}));
  Vector diagonal = Vector::LinSpaced(5000, 0, 0.9);
  diagonal.head(8) << largest, 1, 1, 1, 1, 0.995, 0.995, 0.99;
  const Hermitian matrix{5000, 1,
                         [&](const VectorIn& x, VectorOut y) { y = diagonal.cwiseProduct(x); }};
  const Spectrum found = extreme_eigenpairs(matrix, {.count = 5, .tolerance = tolerance});
  for (Index at = 1; at < 5; ++at) {
    CHECK(std::abs(found.values(at) - 1) <= found.residuals(at) + 1e-14 * largest);
    CHECK(found.residuals(at) <= 2 * tolerance + 2e-14 * largest);
  }
}

TEST_CASE("dominant eigenvalues at either end, or repeated, do not spoil the basis") {
  Vector diagonal = Vector::LinSpaced(6000, -1, 1);
  const double other = GENERATE(-1e7, 1e7, -3e6);
  diagonal.head(5) << 1e7, other, 1.2, 1.2, 1.1;
  const Hermitian matrix{6000, 1,
                         [&](const VectorIn& x, VectorOut y) { y = diagonal.cwiseProduct(x); }};
  const Spectrum found = extreme_eigenpairs(matrix, {.count = 4, .tolerance = 1e-6, .basis = 50});
  std::ranges::sort(std::span{diagonal.data(), 6000}, std::greater{});
  CHECK((found.values - diagonal.head(4)).norm() < 1e-6);
}

TEST_CASE("Lanczos says so when it runs out of products") {
  const Vector diagonal = Vector::LinSpaced(5000, 0, 1);
  const Hermitian matrix{5000, 1,
                         [&](const VectorIn& x, VectorOut y) { y = diagonal.cwiseProduct(x); }};
  const Spectrum found = extreme_eigenpairs(matrix, {.count = 2, .max_products = 40});
  CHECK(!found.converged);
  CHECK(found.residuals(0) > 1e-6);
  CHECK(1 - found.values(0) < found.residuals(0));
}

}  // namespace weir::test
