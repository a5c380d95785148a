#include <map>
#include <mutex>

#include <weir/operators/linalg/conjugate_gradients.hpp>
#include <weir/operators/linalg/laplacian_factor.hpp>
#include <weir/operators/regression/kept/key_sums.hpp>
#include <weir/operators/regression/sums/group_means.hpp>

#include "support.hpp"

namespace weir::test {

TEST_CASE("blocks of a table lose nothing, and take the narrowest form") {
  const Random random{3};
  const auto whole = [&](Index row, double range) {
    return std::floor(range * random.uniform(to_size(row)));
  };
  using Make = std::function<double(Index)>;
  const std::vector<std::pair<Make, std::size_t>> forms{
      {[](Index) { return 0.1; }, 0},
      {[&](Index row) { return whole(row, 256) - 2014.5; }, 1},
      {[&](Index row) { return whole(row, 60000) + 1e15; }, 2},
      {[&](Index row) { return -whole(row, 2e9); }, 4},
      {[&](Index row) { return static_cast<float>(random.normal(to_size(row))); }, 4},
      {[&](Index row) { return whole(row, 1e10); }, 8},
      {[&](Index row) { return row == 77 ? 1e-300 : whole(row, 9); }, 8},
      {[&](Index row) { return row % 2 == 0 ? 1.7e308 : -1.7e308; }, 8}};
  constexpr Index rows = 1000;
  for (const auto& [make, bytes] : forms) {
    const Matrix table = Matrix::NullaryExpr(1, rows, make);
    Buffer<std::byte> encoded;
    encode_table(table, encoded);
    CHECK(encoded.size() / rows == bytes);
    const TableBlock block{Block{encoded}};
    block.check();
    Matrix decoded;
    block.decode(decoded);
    CHECK(decoded == table);
    CHECK_THROWS_AS(Block{encoded}.check(), InputError);
  }
}

TEST_CASE("sums by key are the same in any room") {
  const std::size_t bytes = GENERATE(20_KiB, 16_MiB);
  const Folder folder;
  const Workspace workspace{bytes, Scratch::open({folder.path("")})};
  constexpr std::size_t rows = 40000;
  constexpr std::size_t lanes = 2;
  KeySums sums{2, rows, lanes, bytes, workspace};
  std::map<double, double> expected;
  for (std::size_t row = 0; row < rows; ++row) {
    const double key = std::floor(9000 * Random{1}.uniform(row));
    const auto amount = static_cast<double>(row % 7 + 1);
    sums.add(row % lanes, std::array{key}, Eigen::Vector2d{key, 1}, Vector::Constant(1, amount));
    expected[key] += amount;
  }
  std::mutex mutex;
  std::multimap<double, double> found;
  std::move(sums).drain([&](std::size_t, const MatrixIn& some) {
    const std::lock_guard lock{mutex};
    for (const auto& sum : some.colwise()) found.emplace(sum(0) / sum(1), sum(1));
  });
  CHECK(std::ranges::equal(found, expected));
  CHECK((workspace.scratch()->peak() > 0) == (bytes < 1_MiB));
}

TEST_CASE("running means leave the squares within groups, and nothing of a constant") {
  constexpr Index count = 500;
  Matrix rows(5, count);
  std::map<double, Eigen::Vector3d> moments;
  for (Index row = 0; row < count; ++row) {
    const auto key = static_cast<double>(row % 37);
    const double root = row % 3 == 0 ? 2 : 1;
    const double x = Random{5}.normal(to_size(row));
    rows.col(row) << key, 1, root, root * x, root * (1e9 + key / 10);
    moments.try_emplace(key, 0, 0, 0).first->second += square(root) * Eigen::Vector3d{1, x, x * x};
  }
  double within = 0;
  for (const auto& [key, sums] : moments) within += sums(2) - square(sums(1)) / sums(0);
  GroupMeans{1_MiB}.add(rows);
  CHECK(rows.row(3).squaredNorm() == near(within));
  CHECK(rows.row(4).isZero(0));
}

TEST_CASE("the bound of conjugate gradients holds once the least eigenvalue is found") {
  const Vector diagonal = Vector::LinSpaced(200, 1e-3, 1);
  const Vector solution = diagonal.cwiseInverse();
  Vector x = Vector::Zero(diagonal.size());
  Vector residual = Vector::Ones(x.size());
  Vector direction = x;
  ConjugateGradients steps;
  for (int step = 0; step < 80; ++step) {
    direction = residual + steps.turn(residual.squaredNorm()) * direction;
    const double left = (x - solution).cwiseAbs2().dot(diagonal);
    CHECK(steps.gained() + left == near(solution.sum()));
    if (step > 30) CHECK(left <= steps.left_to_gain());
    const double length = steps.step(direction.cwiseAbs2().dot(diagonal));
    x += length * direction;
    residual -= length * diagonal.cwiseProduct(direction);
  }
}

TEST_CASE("the factor of a Laplacian is exact on a tree, and close on any graph") {
  constexpr std::uint32_t vertices = 300;
  const std::uint32_t more_edges = GENERATE(0, 600);
  LaplacianFactor factor{vertices, 1_MiB};
  Matrix laplacian = Matrix::Zero(vertices, vertices);
  for (std::uint32_t edge = 1; edge < vertices + more_edges; ++edge) {
    const std::uint32_t a = 1 + (edge - 1) % (vertices - 1);
    const std::uint32_t b = scale_bits(Random{1}.bits(edge), a);
    const double weight = std::exp(3 * Random{2}.normal(edge));
    std::vector<LaplacianFactor::Link> star{{a, 2 * weight}, {b, 2 * weight}};
    REQUIRE(factor.add_star(star));
    laplacian(std::array{a, b}, std::array{a, b}) += weight * Eigen::Matrix2d{{1, -1}, {-1, 1}};
  }
  REQUIRE(factor.factor());
  const Vector x =
      Vector::NullaryExpr(vertices, [](Index at) { return Random{3}.normal(to_size(at)); });
  Matrix solved = (laplacian * x).transpose();
  factor.solve(solved);
  const Vector error = solved.transpose() - x;
  CHECK(error.dot(laplacian * error) < (more_edges == 0 ? 1e-12 : 0.1) * x.dot(laplacian * x));
  CHECK_FALSE(LaplacianFactor{vertices, 1_KiB}.factor());
}

TEST_CASE("a group has one key, however it is stored") {
  CHECK(key_of("17") == 17);
  CHECK(key_of("17.0") == 17);
  CHECK(key_of("-1.5") == -1.5);
  CHECK(key_of("TRUE") == 1);
  CHECK(key_of("1970-01-02") == 86400);
  CHECK(level_name("2020-01-31T00:00:00Z") == "2020-01-31");
  CHECK(key_of("017") != 17);
  CHECK(key_of("1.10") != key_of("1.1"));
  CHECK(key_of("caf\u00e9") == key_of("cafe\u0301"));
  CHECK(key_of("9007199254740993") != key_of("9007199254740992"));

  const Column with_origin{.name = "id", .origin = 0x1p60};
  std::array keys{1.0, 2.0};
  keys_of({keys, with_origin}, keys);
  CHECK(keys[0] == key_of("1152921504606846977"));
  keys[1] = 0x1p53;
  require_error([&] { keys_of({keys, Column{"id"}}, keys); }, {"too many digits"});
}

}  // namespace weir::test
