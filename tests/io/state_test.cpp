#include <cmath>

#include <weir/io/state_file.hpp>
#include <weir/operators/any_sketch.hpp>
#include <weir/operators/generate/generate.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

Snapshot fixture(const std::string& name, const std::string& version = "v1") {
  return load_state(std::string{WEIR_SOURCE_DIR} + "/tests/fixtures/" + version + "/" + name +
                    ".state")
      .sketch;
}

std::string fixture_input(const std::string& name) {
  return read_file(std::string{WEIR_SOURCE_DIR} + "/tests/fixtures/" +
                   (name == "wide.mtx" ? "v5/" : "v1/") + name);
}

/// The saved data three times over: restored, read again, and merged.
template <typename Kind>
Kind tripled(const std::string& name, const std::string& input, const std::string& version = "v1") {
  Kind sketch = Kind::restore(fixture(name, version));
  feed(sketch, input, fixture_input(input));
  sketch.merge(fixture(name, version));
  return sketch;
}

}  // namespace

TEST_CASE("a state comes back whole, and any damage is noticed") {
  State state{{.kind = "test",
               .parameters = {{"seed", UINT64_MAX}},
               .facts = {{"name", "caf\xe9"}, {"sum", 2.0}}},
              {{.name = "a", .records = 7}}};
  state.sketch.own("values", std::vector<double>{1, 2, 3});
  std::array<double, 2> logged{4, 5};
  state.sketch.log.segments.emplace_back(std::as_writable_bytes(std::span{logged}));
  state.recipe = {{"categorical", std::vector<std::string>{"zip"}}, {"half life", 60.0}};
  const std::string bytes = encode_state(state);
  const State copy = decode_state(bytes);
  CHECK(copy.sketch.parameters == state.sketch.parameters);
  CHECK(copy.sketch.facts == state.sketch.facts);
  CHECK(copy.sketch.array("values", 3)[2] == 3);
  CHECK(copy.sketch.log.segments.at(0).as<double>()[1] == 5);
  CHECK(copy.recipe == state.recipe);
  CHECK(copy.inputs.at(0).records == 7);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 4;
    CHECK_THROWS_AS(decode_state(damaged), InputError);
    CHECK_THROWS_AS(decode_state(bytes.substr(0, at)), InputError);
  }
  CHECK_THROWS_AS(decode_state(bytes + '\0'), InputError);
}

TEST_CASE("eigs states of version 1 load, update and merge") {
  const std::string name =
      GENERATE(as<std::string>{}, "eigs", "eigs-dense", "eigs-sketch", "eigs-bits", "eigs-scan");
  const Eigenpair top =
      top_eigenpairs(tripled<EigenSketch>(name, "matrix.mtx"), {.count = 1}).pairs.at(0);
  CHECK(top.value == near(3 * 5));
  CHECK(top.indices == std::vector<std::string>{"2", "7"});
  CHECK(top.weights[0] == near(std::sqrt(0.8)));
}

TEST_CASE("an exact state of version 1 becomes a store, and stays exact past its old limit") {
  EigenSketch sketch =
      EigenSketch::restore(fixture(GENERATE(as<std::string>{}, "eigs", "eigs-dense")));
  const Snapshot saved = sketch.snapshot();
  CHECK(saved.version == state_version);
  CHECK(saved.facts.contains("store bytes"));
  EigenSketch larger{{.memory = 1_GiB}};
  larger.merge(saved);
  const Eigenpair top = top_eigenpairs(larger, {.count = 1}).pairs.at(0);
  CHECK(top.status == Status::exact);
  CHECK(top.value == near(5));
}

TEST_CASE("states of version 1 keep their names, their imaginary parts and their spilled entries") {
  const auto [name, value, index, method] =
      GENERATE(table<std::string, double, std::string, std::string>(
          {{"eigs-names", 7, "ash", "exact"},
           {"eigs-skew", 5, "2", "exact"},
           {"eigs-dense-complex", 12, "4", "exact"},
           {"eigs-spilled", 900, "hub", "core"}}));
  EigenSketch sketch = EigenSketch::restore(fixture(name));
  sketch.merge(decode_state(encode_state({sketch.snapshot()})).sketch);
  sketch.merge(fixture(name));
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 1});
  CHECK(result.method == method);
  CHECK(result.pairs.at(0).value == near(3 * value, 1e-6));
  CHECK(result.pairs.at(0).indices.at(0) == index);
  if (name == "eigs-dense-complex")
    CHECK(result.pairs[0].weights_imag.at(1) == near(-std::sqrt(0.2)));
}

TEST_CASE("a checkpoint adds only what is new, and one that is cut short leaves the last whole") {
  const Folder folder;
  const std::string path = folder.path("state");
  EigenSketch sketch{{.memory = 48_MiB}};
  std::uint64_t seed = 0;
  const auto grow = [&] {
    run(kronecker_graph({.scale = 18, .edges = 1'000'000, .seed = ++seed}), sketch);
  };
  const auto entries_saved = [&] {
    return EigenSketch::restore(load_state(path).sketch).snapshot().fact("entries");
  };
  StateWriter writer{path};
  grow();
  writer.save({sketch.snapshot()}, false);
  const std::string first = read_file(path);
  grow();
  writer.save({sketch.snapshot()}, false);
  const std::string second = read_file(path);
  constexpr std::size_t header_bytes = 28;
  CHECK((second.substr(header_bytes, first.size() - header_bytes) == first.substr(header_bytes)));
  CHECK(second.size() < 2 * first.size() + 1_MiB);
  CHECK(entries_saved() == 2'000'000);

  folder.write("state", first + second.substr(first.size(), 100'000));
  CHECK(entries_saved() == 1'000'000);
  grow();
  writer.save({sketch.snapshot()}, true);
  CHECK(entries_saved() == 3'000'000);
  std::string last = read_file(path);
  CHECK_THROWS_AS(decode_state(last + '\0'), InputError);
  last[last.size() / 2] ^= 1;
  CHECK_THROWS_AS(decode_state(last), InputError);
}

TEST_CASE("states of version 2 load, update and merge") {
  const std::string name = GENERATE(as<std::string>{}, "eigs", "eigs-sketch", "eigs-appended");
  const Snapshot saved = fixture(name, "v2");
  EigenSketch sketch = EigenSketch::restore(saved);
  sketch.merge(saved);
  const Eigenpair top = top_eigenpairs(sketch, {.count = 1}).pairs.at(0);
  CHECK(top.value == near(2 * 7));
  CHECK(top.indices == std::vector<std::string>{"ash", "17", "cedar", "birch"});
}

TEST_CASE("sketches keep their diagonal, whether it was saved inside them or apart") {
  const std::string version = GENERATE(as<std::string>{}, "v2", "v3", "v4");
  const auto eigs = tripled<EigenSketch>("eigs-diagonal", "matrix.mtx", version);
  CHECK(top_eigenpairs(eigs, {.count = 1}).pairs.at(0).value == near(3 * 5));
  const auto pca = tripled<PcaSketch>("pca-sketch", "points.csv", version);
  CHECK(principal_components(pca, {.count = 1}).pairs.at(0).value == near(3 * 50.0 / 8));
}

TEST_CASE("an old core merges with a new one of the same budget") {
  EigenSketch sketch{{.memory = 48_MiB, .scratch = {ScratchOptions::none}}};
  run(kronecker_graph({.scale = 20, .edges = 1'500'000}), sketch);
  REQUIRE(sketch.snapshot().fact("evictions") > 0);
  sketch.merge(fixture("eigs-spilled"));
  const Eigenpair top = top_eigenpairs(sketch, {.count = 1}).pairs.at(0);
  CHECK(std::abs(top.value - 900) <= top.value_error);
  CHECK(top.indices.at(0) == "hub");
}

TEST_CASE("released regress states load, update and merge") {
  const auto [name, version] =
      GENERATE(table<std::string, std::string>({{"regress", "v1"},
                                                {"regress-cluster", "v1"},
                                                {"regress-stacked", "v1"},
                                                {"regress-multilevel", "v1"},
                                                {"regress", "v3"},
                                                {"regress-cluster", "v3"},
                                                {"regress-stacked", "v3"},
                                                {"regress", "v4"},
                                                {"regress-cluster", "v4"},
                                                {"regress-stacked", "v4"},
                                                {"regress-cluster", "v5"},
                                                {"regress-hc1", "v5"},
                                                {"regress-refined", "v5"}}));
  const Fit fit = least_squares(tripled<RegressionSketch>(name, "table.csv", version));
  CHECK(fit.rows == 3 * 6);
  CHECK(fit.coefficients.at(1).estimate == near(2));
  CHECK(fit.coefficients.at(2).name == "site=west");
  CHECK(fit.coefficients.at(2).estimate == near(5));
}

TEST_CASE("the clusters of old states are those of new rows") {
  const std::string version = GENERATE(as<std::string>{}, "v1", "v4", "v5");
  CHECK(
      least_squares(tripled<RegressionSketch>("regress-cluster", "table.csv", version)).clusters ==
      2);
}

TEST_CASE("states with absorbed effects load, update and merge") {
  const std::string name = GENERATE(as<std::string>{}, "regress-means", "regress-effects");
  const Fit fit = least_squares(tripled<RegressionSketch>(name, "table.csv", "v5"));
  CHECK(fit.rows == 3 * 6);
  CHECK(fit.effects.at(0).count == 2);
  CHECK(fit.coefficients.at(1).name == "x:site=west");
  CHECK(fit.coefficients.at(1).estimate == near(2));
}

TEST_CASE("the state of a wide fit loads, updates and merges") {
  // Its rows are x = 1, y = 3 and x = 0, y = 1, so three times their centred products are 1.5
  // and 3.
  const Fit fit =
      least_squares(tripled<RegressionSketch>("regress-wide", "wide.mtx", "v5"), {.ridge = 1.5});
  CHECK(fit.rows == 3 * 2);
  CHECK(fit.coefficients.at(7).estimate == near(3 / (1.5 + 1.5)));
}

TEST_CASE("released pca states load, update and merge") {
  const std::string version = GENERATE(as<std::string>{}, "v1", "v3", "v4");
  const auto [name, input] = GENERATE(table<std::string, std::string>(
      {{"pca", "points.csv"}, {"pca-sketch", "points.csv"}, {"pca-rows", "points.svm"}}));
  const Components components =
      principal_components(tripled<PcaSketch>(name, input, version), {.count = 1});
  CHECK(components.rows == 3 * 3);
  CHECK(components.pairs.at(0).value == near(3 * 50.0 / 8));
  CHECK(components.pairs.at(0).weights.at(0) == near(0.8));
}

TEST_CASE("a pca state of version 3 goes on normalizing as it did") {
  PcaSketch sketch = PcaSketch::restore(fixture("pca-counts", "v3"));
  CHECK(principal_components(sketch, {.count = 1}).pairs.at(0).value == near(35.13470770752119));
  run(open(std::string{WEIR_SOURCE_DIR} + "/tests/fixtures/v3/counts.mtx"), sketch);
  // Twice the squares of 4 rows, over 7 degrees of freedom for 3.
  const Components twice = principal_components(sketch, {.count = 1});
  CHECK(twice.pairs.at(0).value == near(35.13470770752119 * 6 / 7));
  CHECK(twice.total_variance == near(62.396448725913025 * 6 / 7));
}

TEST_CASE("eigs states of versions 3 and 4 load, update and merge") {
  const auto sketch =
      tripled<EigenSketch>("eigs", "matrix.mtx", GENERATE(as<std::string>{}, "v3", "v4"));
  CHECK(top_eigenpairs(sketch, {.count = 1}).pairs.at(0).value == near(3 * 5));
}

TEST_CASE("states of svd, and of pca with its rows, load, update and merge") {
  const auto added = tripled<SvdSketch>("svd", "matrix.mtx", "v4");
  CHECK(top_triplets(added, {.count = 1}).pairs.at(0).value == near(3 * 5));

  const double once = top_triplets(SvdSketch::restore(fixture("svd-rows", "v4"))).pairs.at(0).value;
  const auto stacked = tripled<SvdSketch>("svd-rows", "points.svm", "v4");
  CHECK(top_triplets(stacked, {.count = 1}).pairs.at(0).value == near(std::sqrt(3) * once));

  const auto kept = tripled<PcaSketch>("pca-kept", "points.csv", "v4");
  const Components components = principal_components(kept, {.count = 1, .scores = true});
  CHECK(components.pairs.at(0).value == near(3 * 50.0 / 8));
  CHECK(components.scores->rows() == 3 * 3);
}

TEST_CASE("a state whose fields contradict each other is refused") {
  Snapshot renamed = fixture("pca");
  renamed.facts["columns"] = std::vector<std::string>{"other"};
  require_error([&] { principal_components(PcaSketch::restore(renamed)); }, {"damaged"});

  Snapshot weightless = fixture("regress-cluster");
  weightless.own("gram", std::vector<double>(weightless.array("gram").size()));
  require_error([&] { least_squares(RegressionSketch::restore(weightless)); }, {"no weight"});
}

TEST_CASE("a merge names the field that differs") {
  require_error([] { EigenSketch{{.seed = 1}}.merge(EigenSketch{{.seed = 2}}.snapshot()); },
                {"seed", "1 against 2"});
  require_error([] { EigenSketch{}.merge(EigenSketch{{.locator = Locator::bits}}.snapshot()); },
                {"locator", "energy against bits"});
  require_error([] { PcaSketch{}.merge(RegressionSketch{}.snapshot()); }, {"kind"});
}

}  // namespace weir::test
