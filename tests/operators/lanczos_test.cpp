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
                    [&](double value) { return merit(value, which); });
  CHECK(found.converged);
  for (Index at = 0; at < 5; ++at) {
    CHECK(found.values(at) / scale == near(diagonal(at)));
    CHECK(found.residuals(at) / scale < 1e-9);
    Vector beside = found.vectors.col(at);
    project_out(found.vectors.leftCols(at), planes, beside);
    CHECK(beside.norm() == near(1));
  }
}

TEST_CASE("Lanczos says so when its patience ends") {
  const Vector diagonal = Vector::LinSpaced(5000, 0, 1);
  const Hermitian matrix{5000, 1,
                         [&](const VectorIn& x, VectorOut y) { y = diagonal.cwiseProduct(x); }};
  const Spectrum found = extreme_eigenpairs(matrix, {.count = 2, .patience = 40});
  CHECK(!found.converged);
  CHECK(found.residuals(0) > 1e-6);
  CHECK(1 - found.values(0) < found.residuals(0));
}

}  // namespace weir::test
