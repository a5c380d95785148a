#include <Eigen/QR>
#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/state_file.hpp>
#include <weir/operators/generate/generate.hpp>
#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/sums/gram.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

Matrix normal_matrix(Index rows, Index columns, std::uint64_t seed) {
  return Matrix::NullaryExpr(rows, columns, [&](Index i, Index j) {
    return Random{seed}.normal(to_size(i * columns + j));
  });
}

/// The last column is the target.
void add_table(RegressionSketch& sketch, const Matrix& table, Index batch_rows = 1000,
               std::uint32_t input = 0) {
  const auto schema = std::make_shared<Schema>(
      Schema{.layout = Layout::table, .columns = numbered_columns(to_size(table.cols()))});
  for (Index first = 0; first < table.rows(); first += batch_rows) {
    const Matrix rows =
        table.middleRows(first, std::min(batch_rows, table.rows() - first)).transpose();
    sketch.update(
        {.schema = schema, .input = input, .borrowed = {rows.data(), to_size(rows.size())}});
  }
}

Vector estimates(const Fit& fit) {
  return Vector::NullaryExpr(std::ssize(fit.coefficients),
                             [&](Index at) { return fit.coefficients[to_size(at)].estimate; });
}

Fit fitted(std::string_view text, const RegressionOptions& options = {},
           const FitOptions& solving = {}) {
  RegressionSketch sketch{options};
  feed(sketch, "table", text);
  return least_squares(sketch, solving);
}

void check_estimates(const Fit& fit, const std::vector<std::pair<std::string, double>>& expected) {
  REQUIRE(fit.coefficients.size() == expected.size());
  for (std::size_t at = 0; at < expected.size(); ++at) {
    CHECK(fit.coefficients[at].name == expected[at].first);
    CHECK(fit.coefficients[at].estimate == near(expected[at].second));
  }
}

}  // namespace

TEST_CASE("a fit agrees with Householder QR, for any batch size and conditioning") {
  const auto [rows, columns] = GENERATE(table<Index, Index>({{30, 3}, {20'000, 40}, {1200, 530}}));
  const double closeness = GENERATE(1.0, 1e-6);
  Matrix table = normal_matrix(rows, columns + 1, 1);
  table.col(1) = table.col(0) + closeness * table.col(1);
  table.col(2).array() += 1000;
  table.col(columns) += table.leftCols(columns).rowwise().sum();
  RegressionSketch sketch;
  add_table(sketch, table, GENERATE(7, 5000));
  const Fit fit = least_squares(sketch);

  Matrix design(rows, columns + 1);
  design << Vector::Ones(rows), table.leftCols(columns);
  const Eigen::HouseholderQR<Matrix> qr{design};
  const Vector expected = qr.solve(table.col(columns));
  const double rss = (design * expected - table.col(columns)).squaredNorm();
  const Matrix inverse = inverse_upper(qr.matrixQR().topRows(columns + 1));
  CHECK((estimates(fit) - expected).norm() < 1e-10 / closeness * expected.norm());
  CHECK(fit.rss == near(rss, 1e-8));
  for (const Index at : {0, 1})
    CHECK(fit.coefficients[to_size(at)].std_error ==
          near(inverse.row(at).norm() * std::sqrt(rss / static_cast<double>(rows - columns - 1)),
               1e-7));
}

TEST_CASE("extended products keep digits that doubles lose") {
  const Matrix x = normal_matrix(3, 9000, 2);
  Gram fast{3};
  Gram plain_reference{3};
  fast.add_rows(x, Precision::extended);
  for (Index row = 0; row < x.cols(); ++row) plain_reference.add_dense(x.col(row));
  for (std::size_t at = 0; at < fast.cells().size(); ++at)
    CHECK(std::abs((fast.cells()[at] - plain_reference.cells()[at]).value()) < 1e-22);
}

TEST_CASE("the summary has the figures of a hand calculation") {
  const Fit fit = fitted("x,y\n1,1\n2,3\n3,2\n4,5\n5,4\n");
  check_estimates(fit, {{"(intercept)", 0.6}, {"x", 0.8}});
  CHECK(fit.rss == near(3.6));
  CHECK(fit.r2 == near(0.64));
  CHECK(fit.adjusted_r2 == near(0.52));
  CHECK(fit.f == near(16.0 / 3));
  CHECK(fit.coefficients[1].std_error == near(std::sqrt(0.12)));
  // Student's t with three degrees of freedom has a closed form.
  const double u = fit.coefficients[1].t / std::sqrt(3);
  CHECK(fit.coefficients[1].p == near(1 - 2 / std::numbers::pi * (std::atan(u) + u / (1 + u * u))));
  CHECK(fit.f_p == near(fit.coefficients[1].p));
  check_estimates(fitted("x,y\n1,1\n2,3\n3,2\n4,5\n5,4\n", {}, {.ridge = 6}),
                  {{"(intercept)", 1.5}, {"x", 0.5}});
  check_estimates(fitted("x,y\n1,1\n2,3\n", {.intercept = false}), {{"x", 1.4}});
}

TEST_CASE("weights count as repeated rows, and clusters as one observation each") {
  CHECK(estimates(fitted("w,x,y\n2,1,1\n1,2,4\n0,9,9\n1,4,3\n", {.weights = "w"}))
            .isApprox(estimates(fitted("1,1\n1,1\n2,4\n4,3\n"))));
  // For a mean, the sandwich is the standard error of the clusters' own means: 2, 4 and 9.
  const Fit fit = fitted("g,y\n1,1\n1,3\n2,4\n2,4\n3,8\n3,10\n", {.cluster = "g"});
  CHECK(fit.clusters == 3);
  CHECK(fit.coefficients[0].std_error == near(std::sqrt(13.0 / 3)));
}

TEST_CASE("levels, missing values and aliased columns are handled as R does") {
  const Fit fit = fitted(
      "x,twice,site,y\n1,2,west,8\n2,4,west,10\n1,2,East,3\n3,6,East,7\nNA,0,gone,1\n0,0,north,"
      "0\n");
  CHECK(fit.dropped_rows == 1);
  CHECK(fit.rank == 4);
  CHECK(std::isnan(fit.coefficients.at(2).estimate));
  CHECK(fit.coefficients.at(3).name == "site=north");
  CHECK(fit.coefficients.at(3).estimate == near(-1));
  CHECK(fit.coefficients.at(4).estimate == near(5));
  check_estimates(fitted("g,y\na,1\nb,5\n", {.intercept = false}), {{"g=a", 1}, {"g=b", 5}});
  check_estimates(fitted("3 10:1\n1\n4 2:1\n"), {{"(intercept)", 1}, {"2", 3}, {"10", 2}});
}

TEST_CASE("levels that differ only in letter case are pointed out") {
  CHECK(fitted("g,y\nNorth,1\nnorth,2\n").note ==
        "'North' and 'north' count as different levels of 'g'");
}

TEST_CASE("timestamps keep their last digit") {
  CHECK(fitted("t,y\n1700000000000000001,2\n1700000000000000002,5\n1700000000000000004,11\n")
            .coefficients[1]
            .estimate == near(3));
  CHECK(fitted("t,y\n2024-01-01T00:00:00.000000001Z,2\n2024-01-01T00:00:00.000000003Z,4\n")
            .coefficients[1]
            .estimate == near(1e9));
}

TEST_CASE("a table that cannot be fitted is refused with the line and column") {
  require_error([] { fitted("price,y\n1,2\n", {.target = "prise"}); },
                {"'prise'", "nearest is 'price'"});
  require_error([] { fitted("w,y\n1,2\n\n-1,3\n", {.weights = "w"}); },
                {"line 4", "column 1", "negative"});
  require_error([] { fitted("x,y\n1,NA\n"); }, {"no row is usable", "column 'y'"});
  require_error([] { fitted("x,y\n1,a\n2,b\n"); }, {"target", "is text"});
  std::string ids = "id,y\n";
  for (int row = 0; row <= 2000; ++row) ids += fmt::format("user{},1\n", row);
  require_error([&] { fitted(ids); }, {"line 2002", "'id'", "`features`"});
}

TEST_CASE("a merge lines up columns and levels by name") {
  const RegressionOptions options{
      .target = "y", .method = GENERATE(RegressionMethod::exact, RegressionMethod::stacked)};
  RegressionSketch left{options};
  RegressionSketch right{options};
  feed(left, "a", "x,g,y\n1,b,12\n2,b,14\n1,c,22\n");
  feed(right, "b", "y,g,x\n2000,a,1000\n2030,c,1005\n");
  right.merge(decode_state(encode_state({left.snapshot()})).sketch);
  const Fit fit = least_squares(right);
  REQUIRE(fit.coefficients.size() == 4);
  CHECK(estimates(fit).isApprox(Eigen::Vector4d{0, 10, 20, 2}, 1e-9));
}

TEST_CASE("later inputs keep their own order of columns, and a bare header settles nothing") {
  RegressionSketch sketch{{.target = "x1"}};
  feed(sketch, "a", "x1,x2,x3\n");
  feed(sketch, "b", "1,0,u\n3,1,u\n");
  feed(sketch, "c", "15,2,v\n");
  check_estimates(least_squares(sketch), {{"(intercept)", 1}, {"x2", 2}, {"x3=v", 10}});
}

TEST_CASE("old rows fade") {
  RegressionSketch sketch;
  feed(sketch, "a", "y\n0\n0\n");
  sketch.fade(0.5);
  feed(sketch, "b", "y\n6\n");
  CHECK(least_squares(sketch).coefficients[0].estimate == near(3));
}

TEST_CASE("rows that have faded to nothing give no fit") {
  RegressionSketch sketch{{.method = GENERATE(RegressionMethod::exact, RegressionMethod::stacked)}};
  feed(sketch, "table", "x,y\n1,1\n2,3\n3,2\n");
  for (int step = 0; step < 4; ++step) sketch.fade(1e-200);
  CHECK_THROWS_AS(least_squares(sketch), InputError);
  CHECK(least_squares(sketch, {.partial = true}).coefficients.empty());
}

TEST_CASE("each sketch loses what it predicts, and its errors say so") {
  const auto [method, gaussian] =
      GENERATE(table<RegressionMethod, bool>({{RegressionMethod::stacked, false},
                                              {RegressionMethod::partitioned, false},
                                              {RegressionMethod::partitioned, true},
                                              {RegressionMethod::averaged, false},
                                              {RegressionMethod::multilevel, false}}));
  constexpr int trials = 150;
  constexpr Index part = 300;
  Matrix table = normal_matrix(4 * part, 7, 3);
  table.topLeftCorner(part, 2) *= 3;
  const auto design = table.leftCols(6);
  double measured = 0;
  double predicted = 0;
  double standardised = 0;
  for (std::uint64_t trial = 0; trial < trials; ++trial) {
    table.col(6) = normal_matrix(table.rows(), 1, 100 + trial);
    RegressionOptions options{
        .intercept = false, .method = method, .gaussian = gaussian, .seed = trial};
    if (method == RegressionMethod::multilevel) {
      options.levels = 1;
      options.samples = 8;
      options.reuse = false;
    } else {
      options.partitions = 4;
      options.sketch_rows = 40;
      options.partition_by_input = true;
    }
    RegressionSketch sketch{options};
    for (Index input = 0; input < 4; ++input)
      add_table(sketch, table.middleRows(input * part, part), part,
                static_cast<std::uint32_t>(input));
    const Fit fit = least_squares(sketch);
    measured += (design * estimates(fit)).squaredNorm() - 6;
    predicted += fit.predicted_excess_loss;
    for (const Coefficient& row : fit.coefficients) standardised += square(row.t) / (6 * trials);
  }
  INFO(name_of(method));
  CHECK(measured == near(predicted, 0.2));
  CHECK(standardised == near(1, 0.25));
}

TEST_CASE("partitions that lose rank are stacked, never averaged") {
  RegressionSketch sketch{
      {.method = RegressionMethod::partitioned, .partitions = 2, .partition_by_input = true}};
  const Folder folder;
  run(open_all({folder.write("a.csv", "x,d,y\n0,0,1\n1,0,3\n2,0,5\n"),
                folder.write("b.csv", "x,d,y\n0,1,11\n1,1,13\n")}),
      sketch);
  const Fit fit = least_squares(sketch);
  CHECK(fit.method == RegressionMethod::stacked);
  CHECK(!fit.note.empty());
  check_estimates(fit, {{"(intercept)", 1}, {"x", 2}, {"d", 10}});
}

TEST_CASE("a sketch takes entries in any order and from several passes") {
  const std::string header = "%%MatrixMarket matrix coordinate real general\n3 2 3\n";
  RegressionSketch left{{.method = RegressionMethod::stacked, .add_entries = true}};
  RegressionSketch right{left.options()};
  feed(left, "a", header + "3 2 9\n1 1 1\n2 2 5\n");
  feed(right, "b", header + "2 1 2\n3 1 4\n1 2 3\n");
  left.merge(right.snapshot());
  check_estimates(least_squares(left), {{"(intercept)", 1}, {"x1", 2}});
}

TEST_CASE("a wide sketch solved in single precision is refined to the answer") {
  auto problem = regression_problem({.rows = 3000, .columns = 720, .noise = 0});
  RegressionSketch sketch{{.method = RegressionMethod::stacked,
                           .partitions = 2,
                           .sketch_rows = 10'000,
                           .sketch_nonzeros = 2}};
  run(std::move(problem.source), sketch);
  CHECK((estimates(least_squares(sketch)) - as_vector(std::span<const double>{problem.truth}))
            .norm() < 1e-7);
}

TEST_CASE("prediction keeps the order, and refuses a level that it has not seen") {
  RegressionSketch sketch;
  feed(sketch, "a", "x,g,y\n1,a,2\n2,a,4\n1,b,12\n");
  const Folder folder;
  Transcript transcript;
  const auto round_off = [](Batch& batch) {
    for (double& value : batch.own_table()) value = std::round(value * 1e9) / 1e9;
  };
  const auto predict = [&](std::string_view text) {
    Graph{}
        .reading(prediction_demand(sketch))
        .then(predictor(sketch, least_squares(sketch)))
        .then(round_off)
        .into(transcript)
        .run(open(folder.write("new.csv", text)));
  };
  require_error([&] { predict("g,other,x\nb,?,5\na,u,NA\na,v,7\nc,w,1\n"); },
                {"line 5", "'c'", "not seen"});
  CHECK(transcript.text == "fitted\n20\nNA\n14\n");
  require_error([&] { predict("x\n1\n"); }, {"no column 'g'"});
}

TEST_CASE("sparse rows give the fit of the same rows as a table") {
  constexpr Index rows = 6000;
  constexpr Index columns = 100;
  Matrix table = Matrix::Zero(rows, columns + 1);
  std::string entries;
  for (Index row = 0; row < rows; ++row) {
    const Random random{to_size(row)};
    const auto put = [&](Index column, double value) {
      table(row, column) += value;
      entries += fmt::format("{} {} {}\n", row + 1, column + 1, value);
    };
    put(0, 1e6 + std::round(10 * random.normal(0)));
    // Now and then a position comes twice.
    for (std::uint64_t at = 1; at <= 4; ++at)
      put(1 + to_index(random.bits(20 + at) % (columns - 1)), std::round(8 * random.normal(at)));
    put(columns, table.row(row).sum() + random.normal(9));
  }
  const std::string text =
      fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n{}", rows, columns + 1,
                  6 * rows, entries);
  RegressionSketch dense;
  add_table(dense, table);
  const Fit expected = least_squares(dense);
  const Fit fit = fitted(text);
  CHECK((estimates(fit) - estimates(expected)).tail(columns).norm() < 1e-10);
  CHECK(fit.rss == near(expected.rss));

  RegressionSketch sketch{{.method = RegressionMethod::stacked}};
  const Folder folder;
  Graph{}.reading({.records = Records::rows}).into(sketch).run(open(folder.write("a", text)));
  const Fit sketched = least_squares(sketch);
  CHECK(sketched.rows == rows);
  CHECK((estimates(sketched) - estimates(expected)).tail(columns).cwiseAbs().maxCoeff() < 0.02);
}

}  // namespace weir::test
