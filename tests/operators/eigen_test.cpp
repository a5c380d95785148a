#include <complex>

#include <fmt/format.h>

#include <weir/io/state_file.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/generate/generate.hpp>

#include "eigen_support.hpp"

namespace weir::test {

TEST_CASE("the linear sketch equals M A M' computed plainly") {
  const Measurement measurement{GENERATE(2U, 6U), 9, GENERATE(0U, 1U)};
  LinearSketch sketch{measurement, 2};
  const auto column = [&](std::uint64_t key) {
    Eigen::VectorXcd dense = Eigen::VectorXcd::Zero(to_index(measurement.rows()));
    measurement.for_each_tap(key, [&](Measurement::Tap tap) { dense(tap.row) = tap.weight; });
    return dense;
  };
  HalfEntryList half{true};
  Eigen::MatrixXcd expected =
      Eigen::MatrixXcd::Zero(to_index(sketch.rows()), to_index(sketch.rows()));
  for (std::uint64_t at = 0; at < 150; ++at) {
    const Random random{at};
    half.push({random.bits(0), random.bits(1), random.normal(2)}, random.normal(3));
    expected += Complex{random.normal(2), random.normal(3)} * column(random.bits(0)) *
                column(random.bits(1)).transpose();
    REQUIRE(column(random.bits(0)).norm() == near(1));
  }
  sketch.add(half.view());
  expected += expected.adjoint().eval();
  const Vector x = random_vector(2 * expected.rows(), Random{1});
  const Eigen::VectorXcd image =
      expected * (x.head(expected.rows()) + Complex{0, 1} * x.tail(expected.rows()));
  const Vector found = sketch.matrix().times(x);
  CHECK((found.head(image.size()) - image.real()).norm() +
            (found.tail(image.size()) - image.imag()).norm() <
        1e-11);
  CHECK(sketch.matrix().norm() == near(expected.norm()));
}

TEST_CASE("a long path has its known eigenvalues at both ends") {
  constexpr std::uint64_t size = 400;
  std::vector<Entry> entries;
  for (std::uint64_t at = 1; at < size; ++at) entries.push_back({at, at - 1, 1});
  EigenSketch sketch;
  add(sketch, entries);
  const auto value = [](double index) {
    return 2 * std::cos(index * std::numbers::pi / (size + 1));
  };
  check_values(top_eigenpairs(sketch, {.count = 2}), {value(1), value(2)});
  check_values(top_eigenpairs(sketch, {.count = 2, .which = Which::smallest}),
               {-value(1), -value(2)});
}

TEST_CASE("repeated and negative eigenvalues, and k above the rank, get right answers") {
  EigenSketch sketch{{.method = GENERATE(EigenMethod::automatic, EigenMethod::sketch)}};
  const double scale = GENERATE(1.0, 1e-60, 1e60);
  std::vector<Entry> blocks;
  for (std::uint64_t block = 0; block < 5; ++block) {
    for (std::uint64_t i = 0; i < 60; ++i) {
      for (std::uint64_t j = 0; j <= i; ++j)
        blocks.push_back({60 * block + i, 60 * block + j,
                          scale * std::array{1.0, 1.0, 1.0, 0.5, -2.0}.at(block)});
    }
  }
  add(sketch, blocks);
  const auto unscaled = [&](const PairOptions& options) {
    Eigenpairs result = top_eigenpairs(sketch, options);
    for (Eigenpair& pair : result.pairs) pair.value /= scale;
    return result;
  };
  check_values(unscaled({.count = 6}), {60, 60, 60, 30, 0, 0});
  check_values(unscaled({.count = 2, .which = Which::smallest}), {-120, 0});
  check_values(unscaled({.count = 7, .which = Which::magnitude}), {-120, 60, 60, 60, 30, 0, 0});
}

TEST_CASE("rows without entries count as eigenvalues of zero") {
  const EigenOptions options{.method = GENERATE(EigenMethod::automatic, EigenMethod::sketch)};
  check_values(solved("%%MatrixMarket matrix coordinate real symmetric\n3 3 0\n", options),
               {0, 0, 0});
  check_values(
      solved("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 1 -1\n3 3 2\n", options),
      {2, 0, -1});
}

TEST_CASE("one pass tells how edges are listed, and whether a matrix is symmetric") {
  CHECK(solved("1 2 3\n2 1 3\n").edges == Edges::both);
  check_values(solved("1 2 3\n2 1 3\n"), {3, -3});
  check_values(solved("1 2 3\n2 1 3\n", {.edges = Edges::once}), {6, -6});
  check_values(solved("1 2 3\n2 1 1\n"), {4, -4});
  require_error([] { solved("1 2 3\n", {.edges = Edges::both}); }, {"both directions"});
  const std::string lopsided =
      "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 1.000001\n";
  require_error([&] { solved(lopsided); }, {"not symmetric", "`symmetrize="});
  check_values(solved(lopsided, {.symmetrize = true}), {1.0000005, -1.0000005});
  const std::string skew = "%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 3\n";
  require_error([&] { solved(skew); }, {"`skew="});
  check_values(solved(skew, {.times_i = true}), {3, -3});
  require_error(
      [] { solved("%%MatrixMarket matrix coordinate complex hermitian\n1 1 1\n1 1 1 1\n"); },
      {"not symmetric"});
}

TEST_CASE("MAM* alone recovers a planted matrix with each locator") {
  const Locator locator = GENERATE(Locator::energy, Locator::bits, Locator::scan);
  auto planted = planted_matrix({.order = locator == Locator::scan ? 1U << 18U : 1ULL << 62U,
                                 .rank = 6,
                                 .sparsity = 30,
                                 .disjoint = GENERATE(false, true)});
  EigenSketch sketch{{.memory = 96_MiB, .method = EigenMethod::sketch, .locator = locator}};
  run(std::move(planted.source), sketch);
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 4});
  INFO(name_of(locator));
  check_values(result, {1, 0.5, 0.25, 0.125});
  for (std::size_t at = 0; at < 4; ++at)
    CHECK(distance(result.pairs[at], planted.truth.pairs[at]) < 1e-8);

  const Eigenpairs each_alone = top_eigenpairs(sketch, {.count = 3, .refit = false});
  check_values(each_alone, {1, 0.5, 0.25}, 0.1);
  CHECK(each_alone.pairs[2].rank == 3);
}

TEST_CASE("complex matrices go through every path") {
  const auto [method, locator, noise] = GENERATE(table<EigenMethod, Locator, std::uint64_t>(
      {{EigenMethod::automatic, Locator::energy, 0},
       {EigenMethod::automatic, Locator::energy, 400'000},
       {EigenMethod::sketch, Locator::energy, 0},
       {EigenMethod::sketch, Locator::energy, 100'000},
       {EigenMethod::sketch, Locator::bits, 0},
       {EigenMethod::sketch, Locator::scan, 0}}));
  constexpr std::uint64_t size = 120;
  // Two Fourier modes, with eigenvalues 2 and 1.
  const auto mode = [](std::uint64_t at, double frequency) {
    return std::polar(1 / std::sqrt(size),
                      2 * std::numbers::pi * frequency * static_cast<double>(at) / size);
  };
  std::vector<Entry> entries;
  std::vector<double> imaginary;
  for (std::uint64_t i = 0; i < size; ++i) {
    for (std::uint64_t j = 0; j <= i; ++j) {
      const Complex value =
          2.0 * mode(i, 1) * std::conj(mode(j, 1)) + mode(i, 7) * std::conj(mode(j, 7));
      entries.push_back({i, j, value.real()});
      imaginary.push_back(i == j ? 0 : value.imag());
    }
  }
  for (std::uint64_t at = 0; at < noise; ++at) {
    entries.push_back({200'000 + Random{1}.bits(at) % 100'000, Random{2}.bits(at) % 200'000,
                       1e-4 * Random{3}.normal(at)});
    imaginary.push_back(1e-4 * Random{4}.normal(at));
  }
  EigenSketch sketch{
      {.memory = 80_MiB, .method = method, .locator = locator, .scratch = no_scratch}};
  add(sketch, entries, {.symmetry = Symmetry::hermitian, .complex = true}, imaginary);
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 2, .sparsity = size});
  const double tolerance = noise == 0 ? 1e-9 : 0.01;
  check_values(result, {2, 1}, tolerance);
  const Eigenpair& top = result.pairs[0];
  Complex overlap = 0;
  for (std::size_t at = 0; at < top.ids.size(); ++at)
    overlap += std::conj(mode(top.ids[at], 1)) * Complex{top.weights[at], top.weights_imag[at]};
  CHECK(std::abs(overlap) == near(1, tolerance));
}

TEST_CASE("the core and the sketch add up to the whole matrix, and the answer survives the spill") {
  auto planted = planted_matrix({.order = 1U << 20U,
                                 .rank = 4,
                                 .noise = 1,
                                 .noise_entries = 700'000,
                                 .seed = GENERATE(1U, 2U)});
  const std::vector<Entry> entries = entries_of(std::move(planted.source));
  EigenSketch sketch{{.memory = small, .scratch = no_scratch}};
  add(sketch, entries);
  const Summary* const summary = sketch.state().summary.get();
  REQUIRE((summary != nullptr && summary->core->spilled()));
  LinearSketch difference = summary->main.copy();
  difference.add(summary->core->kept());
  const Keys keys{default_seed};
  std::vector<Entry> negated;
  negated.reserve(entries.size());
  for (const Entry& entry : entries)
    negated.push_back({keys.key(entry.row), keys.key(entry.column),
                       -entry.value / (entry.row == entry.column ? 2 : 1)});
  difference.add({negated});
  CHECK(difference.matrix().norm() < 1e-12);
  CHECK(difference.diagonal().norm() < 1e-12);

  const Eigenpairs result = top_eigenpairs(sketch, {.count = 5});
  for (std::size_t at = 0; at < 4; ++at) {
    CHECK(result.pairs[at].status == Status::resolved);
    CHECK(std::abs(result.pairs[at].value - planted.truth.pairs[at].value) <=
          result.pairs[at].value_error + 1e-4);
    CHECK(distance(result.pairs[at], planted.truth.pairs[at]) < 0.05);
  }
  CHECK(result.pairs[3].rank == 4);
  CHECK(result.pairs[4].rank == 0);
  const Eigenpairs strict = top_eigenpairs(sketch, {.count = 1, .tolerance = 1e-9});
  CHECK(strict.pairs.at(0).status == Status::unresolved);
  CHECK(strict.pairs.at(0).memory_to_resolve > small);
  CHECK(strict.noise_floor >= 1);
}

TEST_CASE("updates by shards leave the very state that one thread leaves") {
  const bool complex = GENERATE(false, true);
  const EigenMethod method = GENERATE(EigenMethod::automatic, EigenMethod::sketch);
  std::vector<Entry> entries = entries_of(kronecker_graph({.scale = 16, .edges = 800'000}));
  std::vector<double> imaginary;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    entries[at].value = Random{1}.uniform(at);
    if (complex) imaginary.push_back(Random{2}.uniform(at));
  }
  const auto state_on = [&](int threads) {
    EigenSketch sketch{{.memory = small, .method = method, .scratch = no_scratch}};
    with_threads(threads, [&] { add(sketch, entries, {.complex = complex}, imaginary); });
    REQUIRE(!sketch.state().summary->main.empty());
    return encode_state({sketch.snapshot()});
  };
  CHECK((state_on(1) == state_on(8)));
}

TEST_CASE("zeros do not crowd out an exact answer") {
  std::vector<Entry> entries{{1, 1, 3}};
  for (std::uint64_t at = 0; at < 2'000'000; ++at)
    entries.push_back({Random{1}.bits(at) % 30'000 + 2, Random{2}.bits(at) % 30'000 + 2, 0});
  EigenSketch sketch{{.memory = small, .scratch = no_scratch}};
  add(sketch, entries);
  REQUIRE(sketch.state().summary != nullptr);
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 2});
  CHECK(result.method == "exact");
  check_values(result, {3, 0});
}

TEST_CASE("noise is never an answer") {
  EigenSketch sketch{{.memory = small,
                      .method = GENERATE(EigenMethod::automatic, EigenMethod::sketch),
                      .scratch = no_scratch}};
  const std::uint64_t order = GENERATE(3000U, 100'000U);
  std::vector<Entry> entries;
  entries.reserve(700'000);
  for (std::uint64_t at = 0; at < 700'000; ++at)
    entries.push_back(
        {Random{1}.bits(at) % order, Random{2}.bits(at) % order, Random{3}.normal(at)});
  add(sketch, entries);
  for (const Eigenpair& pair : top_eigenpairs(sketch).pairs) {
    CHECK(pair.status == Status::unresolved);
    CHECK(pair.indices.empty());
  }
}

TEST_CASE("a spread-out eigenvalue that cannot be resolved keeps its place") {
  EigenSketch sketch{{.memory = small,
                      .method = GENERATE(EigenMethod::automatic, EigenMethod::sketch),
                      .scratch = no_scratch}};
  run(planted_matrix({.rank = 3, .noise = 3, .noise_entries = 4'000'000, .rank_one_noise = true})
          .source,
      sketch);
  const Eigenpairs result = top_eigenpairs(sketch, {.count = 2});
  const Eigenpair& top = result.pairs[0];
  CHECK((top.status == Status::unresolved || std::abs(top.value - 3) <= top.value_error));
}

TEST_CASE("order, splitting and a round trip through a state do not change the answer") {
  const EigenOptions options{.memory = small,
                             .method = GENERATE(EigenMethod::automatic, EigenMethod::sketch)};
  std::vector<Entry> entries = entries_of(planted_matrix({.rank = 3, .sparsity = 40}).source);
  std::ranges::sort(entries, {}, [seed = GENERATE(1U, 2U)](const Entry& entry) {
    return Random{seed}.bits(entry.row + 3 * entry.column);
  });
  EigenSketch left{options};
  EigenSketch right{options};
  add(left, {entries.begin(), entries.begin() + 300});
  add(right, {entries.begin() + 300, entries.end()});
  left.merge(decode_state(encode_state({right.snapshot()})).sketch);
  check_values(top_eigenpairs(left, {.count = 3}), {1, 0.5, 0.25});
  left.fade(0.5);
  check_values(top_eigenpairs(left, {.count = 3}), {0.5, 0.25, 0.125});
}

TEST_CASE("fully linear sketches subtract") {
  const EigenOptions options{
      .memory = 64_MiB, .method = EigenMethod::sketch, .locator = Locator::bits};
  EigenSketch both{options};
  EigenSketch junk{options};
  run(planted_matrix({.noise = 1000, .noise_entries = 50'000, .seed = 2}).source, both, junk);
  run(planted_matrix({.rank = 2, .sparsity = 20}).source, both);
  both.subtract(junk.snapshot());
  check_values(top_eigenpairs(both, {.count = 2}), {1, 0.5});
  require_error([&] { EigenSketch{}.subtract(junk.snapshot()); }, {"fully linear"});
}

TEST_CASE("names come back although most of them had to go") {
  std::string text;
  for (std::uint64_t at = 0; at < 150'000; ++at) {
    text += fmt::format("https://example.org/page/{} https://example.org/page/{}\n",
                        Random{1}.bits(at) % 1'000'000, Random{2}.bits(at) % 1'000'000);
    if (at % 15 == 0) text += fmt::format("hub member-{}\n", at % 20);
  }
  const Eigenpairs result = solved(text,
                                   {.memory = small,
                                    .method = GENERATE(EigenMethod::automatic, EigenMethod::sketch),
                                    .scratch = no_scratch},
                                   {.count = 1, .sparsity = 5});
  CHECK(result.method != "exact");
  check_values(result, {5000}, 0.02);
  CHECK(result.pairs[0].indices.at(0) == "hub");
  CHECK(result.pairs[0].indices.at(4).starts_with("member-"));
}

TEST_CASE("a short sum counts on where a float would stall") {
  ShortSum sum{};
  for (std::uint64_t turn = 0; turn < 40'000'000; ++turn) sum.add(1, turn);
  CHECK(sum.value() == near(4e7, 0.01));
}

TEST_CASE("a dense matrix gives the answer of its entries, also beside other data") {
  constexpr std::uint64_t order = 210;
  const bool complex = GENERATE(false, true);
  std::vector<Entry> entries;
  std::vector<double> imaginary;
  for (std::uint64_t at = 0; at < order * order; ++at) {
    const std::uint64_t row = at / order;
    const std::uint64_t column = at % order;
    const Random random{std::max(row, column) * order + std::min(row, column)};
    entries.push_back({row, column, random.normal(0)});
    if (complex)
      imaginary.push_back(random.normal(1) *
                          (static_cast<double>(row) - static_cast<double>(column)) / order);
  }
  const auto sketch_of = [&](bool dense) {
    EigenSketch sketch;
    const auto backwards = [&](auto items) {
      if (!dense) std::ranges::reverse(items);
      return items;
    };
    add(sketch, backwards(entries),
        {.complex = complex, .dense = dense, .rows = order, .width = order}, backwards(imaginary));
    REQUIRE((sketch.state().store->totals().entries_in_runs > 0) == dense);
    return sketch;
  };
  EigenSketch dense = sketch_of(true);
  EigenSketch listed = sketch_of(false);
  const auto check_alike = [&] {
    const Eigenpair found = top_eigenpairs(EigenSketch::restore(dense.snapshot())).pairs[0];
    const Eigenpair expected = top_eigenpairs(listed).pairs[0];
    CHECK(found.status == Status::exact);
    CHECK(found.value == near(expected.value));
    CHECK(distance(found, expected) < 1e-8);
    if (complex) CHECK(found.weights_imag[1] == near(expected.weights_imag[1], 1e-8));
  };
  check_alike();
  dense.merge(sketch_of(true).snapshot());
  listed.merge(sketch_of(true).snapshot());
  check_alike();
  for (EigenSketch* const sketch : {&dense, &listed}) add(*sketch, {{500, 3, 40}});
  check_alike();
}

}  // namespace weir::test
