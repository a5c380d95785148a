#include <weir/operators/linalg/graded.hpp>
#include <weir/operators/linalg/lanczos.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

Spectrum to_own_precision(const Matrix& dense, Index count, Which which) {
  const Hermitian matrix{dense.rows(), 1, [&](const VectorIn& x, VectorOut y) { y = dense * x; }};
  return extreme_eigenpairs(matrix, {.count = count, .which = which, .own_precision = true});
}

}  // namespace

TEST_CASE("each eigenvalue of a graded matrix is found to its own precision") {
  constexpr Index order = 4;
  const Which which = GENERATE(Which::largest, Which::smallest);
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const Vector scales = Vector::NullaryExpr(order, [&](Index at) {
      return std::pow(10, std::floor(20 * Random{seed}.uniform(to_size(at))) - 9);
    });
    const Matrix alike = (Matrix::Identity(order, order) + Matrix::Ones(order, order)) / 2;
    const Matrix dense = scales.asDiagonal() * alike * scales.asDiagonal();
    Vector expected = graded_eigenpairs(dense).values;
    if (which == Which::smallest) expected.reverseInPlace();
    const Spectrum found = to_own_precision(dense, order, which);
    INFO("scales " << scales.transpose());
    for (Index at = 0; at < order; ++at) {
      CHECK(found.precise.at(to_size(at)));
      CHECK(found.values(at) / expected(at) == near(1, 1e-6));
    }
  }
}

TEST_CASE("a stiff spring does not put a value in the place of another") {
  // The spring joins the first two rows, which leaves [2, -√2; -√2, 2] beside its own value.
  Matrix dense(3, 3);
  const double spring = GENERATE(1e8, 1e12, 1e15);
  dense << spring + 2, -spring, -1, -spring, spring + 2, -1, -1, -1, 2;
  const Spectrum found = to_own_precision(dense, 3, Which::largest);
  CHECK(std::abs(found.values(1) - (2 + std::sqrt(2))) <= found.residuals(1));
  CHECK(std::abs(found.values(2) - (2 - std::sqrt(2))) <= found.residuals(2));
}

TEST_CASE("a light vertex beside a stiff graph moves the whole of it") {
  // The Laplacian of a path. Its first four vertices move as one, which gives 36 (1 + 1/4).
  const Vector weights = Vector{{0x1p43, 0x1p36, 0x1p29, 36}};
  Matrix dense = Matrix::Zero(5, 5);
  for (Index at = 0; at < 4; ++at)
    dense.block(at, at, 2, 2) += weights(at) * Matrix{{1, -1}, {-1, 1}};
  const Which which = GENERATE(Which::largest, Which::smallest, Which::magnitude);
  const Spectrum found = to_own_precision(dense, 4, which);
  const Index at = which == Which::smallest ? 1 : 3;
  CHECK(std::abs(found.values(at) - 45) <= found.residuals(at));
}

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
