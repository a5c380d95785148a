#include <weir/operators/distinct_count.hpp>
#include <weir/operators/eigen/verdicts/brackets.hpp>
#include <weir/operators/eigen/verdicts/judge.hpp>

#include "eigen_support.hpp"

namespace weir::test {
namespace {

std::vector<std::uint64_t> random_keys(std::size_t count, std::uint64_t seed) {
  std::vector<std::uint64_t> keys(count);
  for (std::size_t at = 0; at < count; ++at) keys[at] = Random{seed}.bits(at);
  return keys;
}

LinearSketch sketch_of(const Matrix& dense, std::span<const std::uint64_t> keys) {
  LinearSketch sketch{Measurement{2, 100, 0}, 1};
  std::vector<Entry> half;
  for (Index i = 0; i < dense.rows(); ++i) {
    for (Index j = 0; j <= i; ++j)
      half.push_back({keys[to_size(i)], keys[to_size(j)], dense(i, j) / (i == j ? 2 : 1)});
  }
  sketch.add({half});
  return sketch;
}

/// Its eigenvalues fill [-2, 2].
Matrix wigner(Index order) {
  const Matrix square = random_vector(order * order, Random{7}).reshaped(order, order);
  return (square + square.transpose()) / std::sqrt(2.0 * static_cast<double>(order));
}

}  // namespace

TEST_CASE("distinct counts are near the truth, and merge as unions") {
  const std::size_t count = GENERATE(50U, 3000U, 400'000U);
  DistinctCount left;
  DistinctCount right;
  for (std::size_t at = 0; at < count; ++at) {
    if (at < count * 2 / 3) left.add(Random{1}.bits(at));
    if (at >= count / 3) right.add(Random{1}.bits(at));
  }
  left.merge(right.ranks());
  const auto truth = static_cast<double>(count);
  CHECK(left.estimate() == near(truth, 3 * DistinctCount::relative_error));
  CHECK(DistinctCount::of_unknown(truth, Random{2}).estimate() == near(truth, 0.3));
}

TEST_CASE("a fit of the diagonal is exact on all rows, and knows its noise on some") {
  const std::vector<std::uint64_t> keys = random_keys(20'000, 1);
  const Vector truth = random_vector(std::ssize(keys), Random{2}).array() + 3;
  DiagonalSketch sketch{150'000};
  for (std::size_t at = 0; at < keys.size(); ++at) sketch.add(keys[at], truth(to_index(at)));
  CHECK(sketch.trace() == near(truth.sum()));
  CHECK((DiagonalFit{sketch, keys}.values() - truth).norm() < 1e-9);

  const DiagonalFit some{sketch, std::span{keys}.first(5000)};
  CHECK((some.values() - truth.head(5000)).squaredNorm() / 5000 ==
        near(some.noise().variance, 0.1));
  CHECK(diagonal_ceiling(some.noise(), 1) >= truth.tail(15'000).maxCoeff());
}

TEST_CASE("readings cover what they read, and are not much wider than they must be") {
  constexpr Index order = 300;
  constexpr int trials = 200;
  const Index support = GENERATE(1, 40);
  const double diagonal = GENERATE(0.0, 3.0);
  const double scale = GENERATE(1.0, 1e100);
  Matrix remainder = wigner(order);
  remainder.diagonal() += diagonal * random_vector(order, Random{3}).cwiseAbs2();
  remainder *= scale;
  const Matrix z = random_vector(support, Random{4}).normalized();
  const Vector image = remainder.leftCols(support) * z;
  const double along = z.col(0).dot(image.head(support));
  const double across = image.squaredNorm() - square(along);

  int covered_along = 0;
  int covered_across = 0;
  double squared_errors = 0;
  double squared_radii = 0;
  const Vector values = Vector::Constant(1, 50 * scale);
  for (int seed = 0; seed < trials; ++seed) {
    const std::vector<std::uint64_t> keys = random_keys(order, to_size(seed));
    const Reading reading = read_remainder(sketch_of(remainder, keys), {Vector::Zero(support), {}},
                                           {std::span{keys}.first(to_size(support)), z, values})
                                .each.at(0);
    covered_along += reading.along.low <= along && along <= reading.along.high ? 1 : 0;
    covered_across += across <= reading.across ? 1 : 0;
    squared_errors += square((reading.along.low + reading.along.high) / 2 - along);
    squared_radii += square(reading.along.width() / 2);
  }
  CHECK(covered_along >= 0.93 * trials);
  CHECK(covered_across >= 0.95 * trials);
  CHECK(std::sqrt(squared_radii / squared_errors) < 2 * margin);
}

TEST_CASE("a ceiling holds for an eigenvector of any spread, above or below the noise") {
  constexpr Index order = 400;
  constexpr int trials = 40;
  const Index support = GENERATE(2, 400);
  const double size = GENERATE(1.5, 3.0, 12.0);
  const Which which = GENERATE(Which::largest, Which::smallest);
  Matrix dense = wigner(order);
  const Vector u = Vector::Ones(support).normalized();
  dense.topLeftCorner(support, support) += sort_key(size, which) * u * u.transpose();
  Matrix signed_dense = sort_key(1, which) * dense;
  const double truth = diagonalize(signed_dense).maxCoeff();

  int held = 0;
  double sum = 0;
  for (int seed = 0; seed < trials; ++seed) {
    const double ceiling =
        ceiling_of(sketch_of(dense, random_keys(order, to_size(seed))), {}, which);
    held += ceiling >= truth ? 1 : 0;
    sum += ceiling;
  }
  CHECK(held >= 0.95 * trials);
  const double edge = 2 * dense.norm() / std::sqrt(200.0);
  CHECK(sum / trials < 1.2 * (truth + edge));
}

TEST_CASE("a rank needs a gap to the next ceiling, and nothing made up takes a place") {
  const std::vector<std::uint64_t> keys{7, 8, 9};
  const Matrix vectors = Matrix::Identity(3, 3);
  const Vector values = Eigen::Vector3d{100, 50, 10};
  const Reading sharp{.along = {-1, 1}, .across = 9};
  const Readings readings{{sharp, sharp, {.along = {-9, 9}, .across = 900}}, Matrix::Zero(3, 3)};
  const auto verdicts = [&](const Vector& ceilings) {
    return judge({keys, vectors, values}, readings, {ceilings}, {.count = 3});
  };

  const Verdicts clear = verdicts(Eigen::Vector3d{130, 80, 40});
  REQUIRE(clear.pairs.size() == 2);
  CHECK(clear.noise_floor == 40);
  CHECK(clear.pairs[0].rank == 1);
  CHECK(clear.pairs[1].rank == 2);
  // 1 + r² / (h - ρ) at h = 51, and a little repulsion.
  CHECK(clear.pairs[1].value_error == near(1 + 9.0 / 11, 0.02));

  const Verdicts buried = verdicts(Eigen::Vector3d{300, 250, 210});
  REQUIRE(buried.pairs.size() == 2);
  CHECK(buried.noise_floor == 300);
  CHECK(buried.pairs[0].rank == 0);
  CHECK(buried.pairs[0].value_error == near(std::hypot(1, 3)));
}

}  // namespace weir::test
