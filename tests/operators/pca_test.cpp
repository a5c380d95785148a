#include <fmt/format.h>

#include <weir/io/state_file.hpp>
#include <weir/io/writer.hpp>
#include <weir/operators/generate/generate.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/pca/sample_sums.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

PcaSketch sketched(std::string_view text, const PcaOptions& options = {}) {
  PcaSketch sketch{options};
  const Folder folder;
  Graph{}.into(sketch).run(open(folder.write("rows", text)));
  return sketch;
}

/// Rows along (3, 4) with variance 25, as a table or as sparse rows.
std::string far_rows(bool sparse, double mean) {
  std::string text;
  for (const double step : {-1.0, 0.0, 1.0})
    text +=
        fmt::format(fmt::runtime(sparse ? "0 1:{} 2:{}\n" : "{},{}\n"), mean + 3 * step, 4 * step);
  return text;
}

}  // namespace

TEST_CASE("sparse and dense moments equal the plain sums") {
  constexpr Index size = 300;
  SampleSums moments{400, size, 64_KiB};
  Matrix expected = Matrix::Zero(size, size);
  for (std::uint64_t row = 0; row < 500; ++row) {
    Vector y = Vector::Zero(size);
    for (std::uint64_t at = 0; at < (row % 9 == 0 ? 200 : row % 20); ++at) {
      const auto index = static_cast<std::uint32_t>(Random{row}.bits(at) % size);
      moments.push(index, Random{row}.normal(at));
      y(index) += Random{row}.normal(at);
    }
    moments.end_sparse();
    expected.noalias() += y * y.transpose();
  }
  PackedHermitian found{size, 1};
  moments.total(found);
  CHECK((Matrix::NullaryExpr(size, size,
                             [&](Index i, Index j) { return found.at(to_size(i), to_size(j)); }) -
         expected)
            .norm() < 1e-10);
}

TEST_CASE("centring survives a mean of 1e9, also across a merge") {
  const PcaOptions options{.method = GENERATE(EigenMethod::automatic, EigenMethod::sketch)};
  const bool sparse = GENERATE(false, true);
  PcaSketch sketch = sketched(far_rows(sparse, 1e9), options);
  Components components = principal_components(sketch, {.count = 1});
  CHECK(components.pairs.at(0).value == near(25));
  CHECK(components.pairs.at(0).weights.at(0) == near(0.8));
  CHECK(components.total_variance == near(25));

  sketch.merge(
      decode_state(encode_state({sketched(far_rows(sparse, 1e9 + 2), options).snapshot()})).sketch);
  components = principal_components(sketch, {.count = 2});
  // The sums of squares and products are then 42, 48 and 64.
  CHECK(components.pairs.at(0).value == near((53 + std::hypot(11, 48)) / 5));
  CHECK(components.total_variance == near(106.0 / 5));
}

TEST_CASE("transforms, scaling and text columns") {
  const Components scaled = principal_components(
      sketched("a,kind,b\n1,u,100\n2,v,300\nNA,u,0\n3,u,200\n", {.scale = true}));
  CHECK(scaled.pairs.at(0).value == near(1.5));
  CHECK(scaled.dropped_rows == 1);
  CHECK(scaled.ignored_columns == std::vector<std::string>{"kind"});
  CHECK(principal_components(sketched("1\n3\n", {.center = false})).pairs.at(0).value == near(10));
  // The repeated feature adds up before the logarithm.
  CHECK(principal_components(sketched("0 1:1 1:2\n0\n", {.preprocessing = {.log1p = true}}))
            .pairs.at(0)
            .value == near(square(std::log(4)) / 2));
  CHECK(principal_components(sketched("1,1\n8,0\n", {.preprocessing = {.normalize = true}}))
            .total_variance == near(square(5000)));
  require_error([] { sketched("x\n1\n-1\n", {.preprocessing = {.log1p = true}}); },
                {"line 3", "-1"});
  require_error([] { principal_components(sketched("x\n1\n")); }, {"two usable rows"});
}

TEST_CASE("the answer stays when the rows give way to the covariance or to a sketch") {
  const std::uint64_t words = GENERATE(600U, 20'000U);
  const Folder folder;
  const auto file = create_writer(folder.path("corpus.mtx"), {.records = 100'000 * 50});
  run(topic_corpus(
          {.documents = 100'000, .words = words, .length = 50, .topics = 4, .topic_words = 30}),
      *file);
  file->finish();
  PcaSketch roomy;
  const PcaOptions little{.memory = 56_MiB, .scratch = {ScratchOptions::none}};
  PcaSketch tight{little};
  run(open(folder.path("corpus.mtx")), roomy, tight);
  const Components exact = principal_components(roomy, {.count = 2, .sparsity = 600});
  const Components found =
      principal_components(PcaSketch::restore(tight.snapshot()), {.count = 2, .sparsity = 40});
  CHECK(exact.method == "exact");
  CHECK(found.method == (words == 600 ? "exact" : "sketch"));
  CHECK(!tight.snapshot().arrays.contains("store tail"));
  CHECK(found.total_variance == near(exact.total_variance, 1e-3));
  for (std::size_t at = 0; at < 2; ++at) {
    const Eigenpair& pair = found.pairs.at(at);
    const Eigenpair& truth = exact.pairs.at(at);
    CHECK(std::abs(pair.value - truth.value) <= pair.value_error + 1e-9);
    double overlap = 0;
    for (std::size_t i = 0; i < pair.ids.size(); ++i) {
      const auto place = std::ranges::find(truth.ids, pair.ids[i]);
      if (place != truth.ids.end())
        overlap += pair.weights[i] * truth.weights[to_size(place - truth.ids.begin())];
    }
    CHECK(std::abs(overlap) / pair.captured > 0.95);
  }
}

TEST_CASE("small components keep their digits beside a far larger one, in any order of columns") {
  // Orthogonal patterns of signs, of which the fourth column repeats the second.
  const std::size_t turn = GENERATE(0U, 1U, 2U, 3U);
  std::string text;
  for (int row = 0; row < 8; ++row) {
    const auto sign = [&](int bit) { return (row & bit) != 0 ? 1.0 : -1.0; };
    const std::array cells{0x1p40 * sign(1), 3 * sign(2) + sign(1), sign(4) / 64,
                           3 * sign(2) + sign(1)};
    for (std::size_t at = 0; at < 4; ++at)
      text += fmt::format("{}{}", cells.at((at + turn) % 4), at < 3 ? ',' : '\n');
  }
  const Components found = principal_components(sketched("a,b,c,d\n" + text), {.count = 4});
  CHECK(found.pairs.at(0).value / 0x1p80 == near(8.0 / 7));
  CHECK(found.pairs.at(1).value == near(18 * 8.0 / 7));
  CHECK(found.pairs.at(2).value * 4096 == near(8.0 / 7));
  CHECK(found.pairs.at(3).value == 0);
  CHECK(found.pairs.at(3).status == Status::exact);
}

TEST_CASE("scores are the centred rows times the components") {
  const bool sparse = GENERATE(false, true);
  const PcaSketch sketch = sketched(
      far_rows(sparse, 1000), {.method = GENERATE(EigenMethod::automatic, EigenMethod::sketch)});
  struct Values final : Sink {
    void update(const Batch& batch) override {
      all.insert(all.end(), batch.values.begin(), batch.values.end());
    }
    std::vector<double> all;
  } scores;
  const Folder folder;
  Graph{}
      .then(projection(sketch, {.count = 1}).step)
      .into(scores)
      .run(open(folder.write("new", far_rows(sparse, 1010))));
  REQUIRE(scores.all.size() == 3);
  CHECK(scores.all[0] == near(1));
  CHECK(scores.all[2] == near(11));
}

}  // namespace weir::test
