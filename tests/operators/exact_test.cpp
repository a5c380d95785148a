#include <numbers>

#include <fmt/format.h>

#include <weir/io/state_file.hpp>
#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/generate/generate.hpp>

#include "eigen_support.hpp"

namespace weir::test {
namespace {

const GraphProblemOptions power_law{.scale = 17, .edges = 2'500'000};

/// The whole vectors, with a row for each id below `order`.
Matrix placed(const WholeVectors& vectors, Index order) {
  std::vector<Index> rows;
  vectors.each_row([&](std::uint64_t id, std::string_view) { rows.push_back(to_index(id)); });
  Matrix columns = Matrix::Zero(order, to_index(vectors.columns()));
  for (std::size_t column = 0; column < vectors.columns(); ++column) {
    std::size_t row = 0;
    vectors.each_value(column, [&](std::span<const Complex> values) {
      for (const Complex value : values) columns(rows.at(row++), to_index(column)) = value.real();
    });
  }
  return columns;
}

/// ‖(W + Wᵀ) v - λ v‖ for each pair, by a plain loop.
Vector true_residuals(const std::vector<Entry>& edges, const Eigenpairs& result,
                      const Matrix& vectors) {
  Matrix images = Matrix::Zero(vectors.rows(), vectors.cols());
  for (Index at = 0; at < vectors.cols(); ++at) {
    for (const Entry& edge : edges) {
      images(to_index(edge.row), at) += vectors(to_index(edge.column), at);
      images(to_index(edge.column), at) += vectors(to_index(edge.row), at);
    }
    images.col(at) -= result.pairs[to_size(at)].value * vectors.col(at);
  }
  return images.colwise().norm();
}

EigenSketch sketch_of(Source source, const EigenOptions& options) {
  EigenSketch sketch{options};
  Graph{{.memory = options.memory}}.into(sketch).run(std::move(source));
  return sketch;
}

}  // namespace

TEST_CASE("a graph larger than its budget gets exact pairs and whole vectors") {
  const std::vector<Entry> edges = entries_of(kronecker_graph(power_law));
  const EigenSketch sketch = sketch_of(kronecker_graph(power_law), {.memory = small});
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 4, .whole_vectors = true});
  CHECK(result.method == "exact");
  CHECK(result.scratch_bytes > small / 2);
  const Matrix vectors = placed(*result.vectors, 1 << power_law.scale);
  CHECK((vectors.transpose() * vectors - Matrix::Identity(4, 4)).norm() < 1e-10);
  CHECK(true_residuals(edges, result, vectors).maxCoeff() < 1e-10 * result.pairs[3].value);
  for (Index at = 0; at < 4; ++at) {
    const Eigenpair& pair = result.pairs[to_size(at)];
    CHECK(pair.status == Status::exact);
    CHECK(pair.weights.at(0) == vectors.col(at).maxCoeff());
    CHECK(pair.weights.at(99) == vectors(to_index(pair.ids.at(99)), at));
  }

  // Stopped early, it gives the pairs so far, and their errors are their residuals.
  const Eigenpairs early = top_eigenpairs(
      sketch, {.count = 4, .whole_vectors = true, .watch = [](const SolveProgress& progress) {
                 return progress.products < 18;
               }});
  CHECK(early.interrupted);
  const Vector residuals = true_residuals(edges, early, placed(*early.vectors, vectors.rows()));
  REQUIRE(early.pairs[1].status == Status::resolved);
  CHECK(early.pairs[1].value_error > 1e-6);
  CHECK(early.pairs[1].value_error == near(residuals(1), 1e-5));
  const Eigenpairs at_once =
      top_eigenpairs(sketch, {.watch = [](const SolveProgress&) { return false; }});
  CHECK(at_once.interrupted);
  CHECK(at_once.pairs.at(0).status == Status::unresolved);
}

TEST_CASE("a mesh has all copies of its repeated eigenvalues") {
  constexpr std::uint64_t side = 28;
  std::vector<Entry> entries;
  for (std::uint64_t at = 0; at < side * side * side; ++at) {
    for (const std::uint64_t step : {std::uint64_t{1}, side, side * side}) {
      if (at / step % side > 0) entries.push_back({at, at - step, 1});
    }
  }
  EigenSketch sketch{{.memory = small}};
  add(sketch, entries);
  const auto line = [](double mode) { return 2 * std::cos(mode * std::numbers::pi / (side + 1)); };
  const double second = 2 * line(1) + line(2);
  const double third = line(1) + 2 * line(2);
  check_values(top_eigenpairs(sketch), {3 * line(1), second, second, second, third, third}, 1e-12);
}

TEST_CASE("a proved answer bounds the exact one, rank by rank") {
  const Which which = GENERATE(Which::largest, Which::magnitude);
  const PlantedOptions planted{.order = 300'000,
                               .rank = 5,
                               .disjoint = GENERATE(false, true),
                               .noise = 0.3,
                               .noise_entries = 1'000'000};
  const EigenSketch sketch = sketch_of(planted_matrix(planted).source, {.memory = 64_MiB});
  const Eigenpairs proved = top_eigenpairs(sketch, {.count = 3, .which = which});
  const Eigenpairs exact = top_eigenpairs(sketch, {.count = 3, .which = which, .tolerance = 1e-10});
  REQUIRE(proved.proved);
  REQUIRE(exact.method == "exact");
  for (std::size_t at = 0; at < 3; ++at) {
    const double shortfall = exact.pairs[at].value - proved.pairs[at].value;
    CHECK(proved.pairs[at].status == Status::resolved);
    CHECK(shortfall > 0);
    CHECK(shortfall <= proved.pairs[at].value_error);
    CHECK(proved.pairs[at].value_error < 0.01 * proved.pairs[at].value);
    CHECK(distance(proved.pairs[at], exact.pairs[at]) < 0.01);
  }
}

TEST_CASE("no proposal stands where a value of the other sign may overtake it") {
  // The light entries move -99.999 to -100.003.
  std::vector<Entry> entries{{0, 0, 100}, {1, 1, -99.999}};
  for (std::uint64_t at = 0; at < 1'000'000; ++at) {
    const std::uint64_t row = 2 + at % 250'000;
    entries.push_back(at < 4000 ? Entry{row, 1, 0.01} : Entry{row, 2 + mix(at) % 250'000, 1e-6});
  }
  EigenSketch sketch{{.memory = small}};
  add(sketch, entries);
  REQUIRE(top_eigenpairs(sketch, {.count = 1}).proved);
  check_values(top_eigenpairs(sketch, {.count = 1, .which = Which::magnitude}), {-100.003}, 1e-6);
}

TEST_CASE("no proposal stands above a spread-out eigenvalue that the sketch cannot see") {
  // Beside the planted 1 and 0.5, each of many rows has light entries that add up to 0.7.
  std::vector<Entry> entries = entries_of(planted_matrix({.order = 1000, .rank = 2}).source);
  constexpr std::uint64_t rows = 20'000;
  constexpr std::uint64_t steps = 50;
  for (std::uint64_t at = 0; at < rows * steps; ++at) {
    const std::uint64_t step = 1 + Random{1}.bits(at / rows) % (rows - 1);
    entries.push_back({2000 + at % rows, 2000 + (at + step) % rows, 0.35 / steps});
  }
  EigenSketch sketch{{.memory = small}};
  add(sketch, entries);
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 2});
  CHECK(result.method == "exact");
  check_values(result, {1, 0.7});
}

TEST_CASE("when scratch runs out, in the pass or in the solve, the sketch answers and says so") {
  const PlantedOptions planted{.rank = 2, .noise = 0.5, .noise_entries = 1'200'000};
  const ScratchOptions scratch{.limit = GENERATE(3_MiB, 20_MiB)};
  const EigenSketch sketch =
      sketch_of(planted_matrix(planted).source, {.memory = small, .scratch = scratch});
  CHECK(sketch.state().store.has_value() == (scratch.limit == 20_MiB));
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 2, .whole_vectors = true});
  CHECK(result.entries == planted_matrix(planted).entries);
  CHECK(result.method != "exact");
  CHECK(result.note.find("limit") != std::string::npos);
  CHECK(result.scratch_bytes <= scratch.limit);
  CHECK(result.vectors->columns() == 2);
  check_values(result, {1, 0.5}, 0.01);
  require_error(
      [&] {
        top_eigenpairs(
            sketch_of(planted_matrix(planted).source,
                      {.memory = small, .method = EigenMethod::exact, .scratch = scratch}));
      },
      {"limit"});
}

TEST_CASE("stores merge whatever their budgets, in parts, with a sketch, and after fading") {
  const auto part = [](std::uint64_t seed, std::size_t memory, const ScratchOptions& scratch = {}) {
    return sketch_of(
        planted_matrix({.rank = 1, .noise = 0.01, .noise_entries = 800'000, .seed = seed}).source,
        {.memory = memory, .scratch = scratch});
  };
  EigenSketch total = part(1, small);
  total.fade(0.5);
  part(2, 256_MiB).each_part([&](const Snapshot& piece) {
    total.merge(decode_state(encode_state({piece})).sketch);
  });
  CHECK(total.state().store->totals().entries == total.state().entries);
  check_values(top_eigenpairs(total, {.count = 2}), {1, 0.5}, 1e-6);

  EigenSketch sketched = part(3, small, no_scratch);
  sketched.fade(0.25);
  const EigenSketch copy = EigenSketch::restore(total.snapshot());
  total.merge(sketched.snapshot());
  sketched.merge(copy.snapshot());
  for (const EigenSketch* const each : {&total, &sketched}) {
    CHECK(each->state().entries == 3 * 805'050);
    check_values(top_eigenpairs(*each, {.count = 3}), {1, 0.5, 0.25}, 1e-3);
  }
  require_error([&] { total.merge(part(4, 56_MiB, no_scratch).snapshot()); }, {"different memory"});
}

TEST_CASE("a merge that runs out of room leaves the sketch as it was") {
  const auto graph = [](std::uint64_t edges, const EigenOptions& options) {
    return sketch_of(kronecker_graph({.scale = 16, .edges = edges, .seed = edges}), options);
  };
  const EigenMethod method = EigenMethod::exact;
  EigenSketch sketch = graph(20'000, {.memory = small, .method = method, .scratch = no_scratch});
  const double before = top_eigenpairs(sketch, {.count = 1}).pairs.at(0).value;
  const EigenSketch larger =
      graph(2'000'000, {.memory = 256_MiB, .method = method, .scratch = no_scratch});
  CHECK_THROWS_AS(sketch.merge(larger.snapshot()), BudgetError);
  const Eigenpairs after = top_eigenpairs(EigenSketch::restore(sketch.snapshot()), {.count = 1});
  CHECK(after.entries == 20'000);
  CHECK(after.pairs.at(0).value == near(before));
}

TEST_CASE(
    "without scratch, a dense matrix whose triangle fits stays exact however often it comes") {
  const bool complex = GENERATE(false, true);
  const std::uint64_t order = complex ? 1100 : 1600;
  const auto mode = [&](std::uint64_t at) {
    return std::polar(1.0, complex ? static_cast<double>(at) : 0);
  };
  std::vector<Entry> entries;
  std::vector<double> imaginary;
  for (std::uint64_t at = 0; at < order * order; ++at) {
    const Complex value = 0.1 * mode(at / order) * std::conj(mode(at % order));
    entries.push_back({at / order, at % order, value.real()});
    if (complex) imaginary.push_back(value.imag());
  }
  EigenSketch sketch{{.memory = small, .scratch = no_scratch}};
  add(sketch, entries, {.complex = complex, .dense = true, .rows = order, .width = order},
      imaginary);
  sketch.fade(0.5);
  sketch = EigenSketch::restore(sketch.snapshot(), no_scratch);
  add(sketch, entries, {.complex = complex, .dense = true, .rows = order, .width = order},
      imaginary);
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 2});
  CHECK(result.method == "exact");
  check_values(result, {0.15 * static_cast<double>(order), 0});
  const Eigenpair& top = result.pairs[0];
  if (complex)
    CHECK(top.weights_imag[1] ==
          near(top.weights[0] * (mode(top.ids[1]) / mode(top.ids[0])).imag()));
}

TEST_CASE("without scratch, a stream that repeats its positions stays exact for ever") {
  std::vector<Entry> entries;
  entries.reserve(1'500'000);
  for (std::uint64_t at = 0; at < 1'500'000; ++at)
    entries.push_back({mix(at % 500), mix((at + 1) % 500), 1});
  EigenSketch sketch{{.memory = small, .scratch = no_scratch}};
  add(sketch, entries);
  REQUIRE(!sketch.state().store);
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 1});
  CHECK(result.pairs.at(0).status == Status::exact);
  check_values(result, {6000});
}

TEST_CASE("lists that outgrow the budget come in pieces, with their names and in order") {
  // A star whose leaf number i has the weight i.
  constexpr std::size_t leaves = 150'000;
  std::string text;
  for (std::size_t leaf = 1; leaf <= leaves; ++leaf)
    text += fmt::format("hub leaf-{0} {0}\n", leaf);
  const Eigenpairs result = solved(
      text, {.memory = small}, {.count = 1, .sparsity = all_coordinates, .bounded_lists = true});
  const Eigenpair& pair = result.pairs.at(0);
  CHECK(pair.more_coordinates + pair.ids.size() == leaves + 1);
  CHECK(pair.more_coordinates > leaves / 2);
  CHECK(pair.captured == near(1));
  std::size_t listed = 0;
  std::size_t right = 0;
  each_coordinate(result, 0, true, [&](const Coordinate& each) {
    right +=
        each.index == (listed == 0 ? "hub" : fmt::format("leaf-{}", leaves + 1 - listed)) ? 1 : 0;
    ++listed;
  });
  CHECK(listed == leaves + 1);
  CHECK(right == listed);
}

}  // namespace weir::test
