#include <cmath>

#include <weir/io/state_file.hpp>
#include <weir/operators/any_sketch.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

Snapshot fixture(const std::string& name) {
  return load_state(std::string{WEIR_SOURCE_DIR} + "/tests/fixtures/v1/" + name + ".state").sketch;
}

std::string fixture_input(const std::string& name) {
  return read_file(std::string{WEIR_SOURCE_DIR} + "/tests/fixtures/v1/" + name);
}

/// The saved data three times over: restored, read again, and merged.
template <typename Kind>
Kind tripled(const std::string& name, const std::string& input) {
  Kind sketch = Kind::restore(fixture(name));
  feed(sketch, input, fixture_input(input));
  sketch.merge(fixture(name));
  return sketch;
}

}  // namespace

TEST_CASE("a state comes back whole, and any damage is noticed") {
  State state{{.kind = "test",
               .parameters = {{"seed", UINT64_MAX}},
               .facts = {{"name", "caf\xe9"}, {"sum", 2.0}}},
              {{.name = "a", .records = 7}}};
  state.sketch.own("values", std::vector<double>{1, 2, 3});
  const std::string bytes = encode_state(state);
  const State copy = decode_state(bytes);
  CHECK(copy.sketch.parameters == state.sketch.parameters);
  CHECK(copy.sketch.facts == state.sketch.facts);
  CHECK(copy.sketch.array("values", 3)[2] == 3);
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

TEST_CASE("regress states of version 1 load, update and merge") {
  const std::string name = GENERATE(as<std::string>{}, "regress", "regress-cluster",
                                    "regress-stacked", "regress-multilevel");
  const Fit fit = least_squares(tripled<RegressionSketch>(name, "table.csv"));
  CHECK(fit.rows == 3 * 6);
  CHECK(fit.coefficients.at(1).estimate == near(2));
  CHECK(fit.coefficients.at(2).name == "site=west");
  CHECK(fit.coefficients.at(2).estimate == near(5));
}

TEST_CASE("pca states of version 1 load, update and merge") {
  const auto [name, input] = GENERATE(table<std::string, std::string>(
      {{"pca", "points.csv"}, {"pca-sketch", "points.csv"}, {"pca-rows", "points.svm"}}));
  const Components components = principal_components(tripled<PcaSketch>(name, input), {.count = 1});
  CHECK(components.rows == 3 * 3);
  CHECK(components.pairs.at(0).value == near(3 * 50.0 / 8));
  CHECK(components.pairs.at(0).weights.at(0) == near(0.8));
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
