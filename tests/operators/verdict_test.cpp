#include <fmt/format.h>

#include <weir/io/state_file.hpp>
#include <weir/operators/pca/pca_sketch.hpp>

#include "eigen_support.hpp"

// Coverage from end to end, with the exact solver as the truth. tests/bench/verdicts.py has the
// large run.
namespace weir::test {
namespace {

/// A symmetric matrix that outgrows the least budget, in random order.
class Stream {
 public:
  explicit Stream(std::uint64_t seed) : random_{seed} {}

  double uniform() { return random_.uniform(++turn_); }
  double normal() { return random_.normal(++turn_); }
  std::uint64_t below(std::uint64_t count) { return random_.bits(++turn_) % count; }

  void clique(std::uint64_t first, std::uint64_t size, double weight) {
    for (std::uint64_t i = 0; i < size; ++i) {
      for (std::uint64_t j = 0; j < i; ++j) entries.push_back({first + i, first + j, weight});
    }
  }

  void background(std::uint64_t order, double mean, double spread) {
    for (int at = 0; at < 550'000; ++at)
      entries.push_back({below(order), below(order), mean + spread * normal()});
  }

  std::vector<Entry> shuffled() && {
    for (std::size_t at = 1; at < entries.size(); ++at)
      std::swap(entries[at], entries[below(at + 1)]);
    return std::move(entries);
  }

  std::vector<Entry> entries;

 private:
  Random random_;
  std::uint64_t turn_ = 0;
};

constexpr std::uint64_t many_rows = 50'000;

std::vector<Entry> cliques_on_a_ridge(std::uint64_t seed) {
  Stream stream{seed};
  stream.background(many_rows, 0, 0.02);
  for (std::uint64_t row = 0; row < many_rows; ++row) stream.entries.push_back({row, row, 3.5});
  stream.clique(0, 150, 0.6);
  stream.clique(1000, 100, 0.6);
  stream.clique(2000, 60, 0.6);
  return std::move(stream).shuffled();
}

std::vector<Entry> lognormal_diagonal(std::uint64_t seed) {
  Stream stream{seed};
  stream.background(many_rows, 0, 0.5);
  for (std::uint64_t row = 0; row < many_rows; ++row)
    stream.entries.push_back({row, row, std::exp(1.6 * stream.normal())});
  return std::move(stream).shuffled();
}

std::vector<Entry> laplacian(std::uint64_t seed) {
  Stream stream{seed};
  std::vector<double> degrees(many_rows);
  const auto popular = [&] {
    return static_cast<std::uint64_t>(many_rows * square(stream.uniform()));
  };
  for (int at = 0; at < 550'000; ++at) {
    const Entry edge{popular(), popular(), -0.5 - stream.uniform()};
    if (edge.row == edge.column) continue;
    stream.entries.push_back(edge);
    degrees[edge.row] -= edge.value;
    degrees[edge.column] -= edge.value;
  }
  for (std::uint64_t row = 0; row < many_rows; ++row)
    stream.entries.push_back({row, row, degrees[row]});
  return std::move(stream).shuffled();
}

/// The largest eigenvalue, near 220, is spread over all rows.
std::vector<Entry> dense_with_a_clique(std::uint64_t seed) {
  Stream stream{seed};
  stream.background(5000, 1, 0.1);
  stream.clique(0, 26, 6.5);
  return std::move(stream).shuffled();
}

struct Coverage {
  void add(const Eigenpairs& found, const Eigenpairs& truth, Which which) {
    std::size_t first_missing = 0;
    for (const Eigenpair& pair : found.pairs) {
      if (pair.rank == first_missing + 1) ++first_missing;
      if (pair.status == Status::unresolved) continue;
      const auto distance_to = [&](const Eigenpair& other) {
        return std::abs(other.value - pair.value);
      };
      const double miss = pair.rank > 0
                              ? distance_to(truth.pairs.at(pair.rank - 1))
                              : distance_to(std::ranges::min(truth.pairs, {}, distance_to));
      CHECK(miss <= 3 * pair.value_error);
      ++reported;
      covered += miss <= pair.value_error ? 1 : 0;
    }
    ranked += first_missing;
    if (first_missing < found.pairs.size())
      CHECK(sort_key(truth.pairs.at(first_missing).value, which) <= found.noise_floor);
  }

  std::size_t reported = 0;
  std::size_t covered = 0;
  std::size_t ranked = 0;
};

Eigenpairs answer_of(const std::vector<Entry>& entries, const EigenOptions& options,
                     const PairOptions& pairs) {
  EigenSketch sketch{options};
  add(sketch, entries);
  return top_eigenpairs(sketch, pairs);
}

Eigenpairs truth_of(const std::vector<Entry>& entries, std::size_t count,
                    Which which = Which::largest) {
  return answer_of(entries, {.method = EigenMethod::exact, .scratch = no_scratch},
                   {.count = count, .which = which, .tolerance = 1e-6});
}

void add_rows(PcaSketch& sketch, std::uint64_t seed) {
  constexpr std::uint64_t features = 20'000;
  std::string text;
  for (std::uint64_t row = 0; row < 32'000; ++row) {
    text += '0';
    for (std::uint64_t part = 0; part < 30; ++part) {
      const std::uint64_t at = 30 * row + part;
      const std::uint64_t feature =
          1 + part * (features / 30) + Random{seed}.bits(at) % (features / 30);
      const double spread = std::exp(1.3 * Random{seed + 1}.normal(feature));
      text += fmt::format(" {}:{:.4g}", feature, spread * Random{seed + 2}.normal(at));
    }
    text += '\n';
  }
  feed(sketch, "rows.svm", text);
}

}  // namespace

TEST_CASE("errors, ranks and floors hold on heavy diagonals, with the core, MAM* and bit tests") {
  using Family = std::vector<Entry> (*)(std::uint64_t);
  const auto [family, which, least] =
      GENERATE(table<Family, Which, std::size_t>({{cliques_on_a_ridge, Which::largest, 10},
                                                  {lognormal_diagonal, Which::magnitude, 12},
                                                  {laplacian, Which::smallest, 16}}));
  Coverage coverage;
  for (const std::uint64_t seed : {1U, 2U}) {
    std::vector<Entry> entries = family(seed);
    for (Entry& entry : entries) entry.value = which == Which::largest ? entry.value : -entry.value;
    const Eigenpairs truth = truth_of(entries, family == cliques_on_a_ridge ? 3 : 8, which);
    for (const auto& [method, locator] : {std::pair{EigenMethod::automatic, Locator::energy},
                                          std::pair{EigenMethod::sketch, Locator::energy},
                                          std::pair{EigenMethod::sketch, Locator::bits}}) {
      const Eigenpairs found = answer_of(entries,
                                         {.memory = small,
                                          .method = method,
                                          .locator = locator,
                                          .seed = seed,
                                          .scratch = no_scratch},
                                         {.count = 3, .which = which});
      REQUIRE(found.method != "exact");
      coverage.add(found, truth, which);
    }
  }
  CHECK(coverage.reported >= least);
  CHECK(coverage.ranked >= least / 2);
  CHECK(coverage.covered + 1 >= coverage.reported);
}

TEST_CASE("a pair below a spread-out eigenvalue comes first, without a rank") {
  const std::vector<Entry> entries = dense_with_a_clique(GENERATE(1U, 2U));
  const Eigenpairs truth = truth_of(entries, 2);
  const Eigenpairs found =
      answer_of(entries, {.memory = small, .scratch = no_scratch}, {.count = 2});
  const Eigenpair& clique = found.pairs.at(0);
  REQUIRE(clique.status == Status::resolved);
  CHECK(clique.rank == 0);
  CHECK(std::abs(clique.value - truth.pairs[1].value) <= clique.value_error);
  CHECK(found.noise_floor >= truth.pairs[0].value);
  CHECK(found.noise_floor < 1.5 * truth.pairs[0].value);
  CHECK(truth.pairs[1].rank == 2);
}

TEST_CASE("an error covers a diagonal that cancels part of its own eigenvalue") {
  Stream stream{1};
  stream.clique(0, 200, 0.5);
  for (std::uint64_t row = 0; row < 200; ++row) stream.entries.push_back({row, row, -9.5});
  for (int at = 0; at < 5000; ++at)
    stream.entries.push_back({stream.below(1400), stream.below(1400), 0.05 * stream.normal()});
  const Eigenpairs truth = truth_of(stream.entries, 1);
  Coverage coverage;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    coverage.add(
        answer_of(stream.entries, {.memory = small, .method = EigenMethod::sketch, .seed = seed},
                  {.count = 1}),
        truth, Which::largest);
  }
  CHECK(coverage.covered >= 7);
}

TEST_CASE("an error covers a missed eigenvalue that is coupled to the pair") {
  Stream stream{1};
  stream.background(many_rows, 0, 1.5);
  stream.clique(many_rows + 1, 800, 0.125);
  stream.entries.push_back({many_rows, many_rows, 100});
  for (std::uint64_t row = 1; row <= 800; ++row)
    stream.entries.push_back({many_rows + row, many_rows, 0.2});
  const std::vector<Entry> entries = std::move(stream).shuffled();
  Coverage coverage;
  coverage.add(answer_of(entries, {.memory = small, .scratch = no_scratch}, {.count = 2}),
               truth_of(entries, 2), Which::largest);
  CHECK(coverage.reported > 0);
  CHECK(coverage.covered == coverage.reported);
}

TEST_CASE("a sketch of sparse rows with large means has the right total variance") {
  std::string text;
  for (std::uint64_t row = 0; row < 40; ++row) {
    text += '0';
    for (std::uint64_t feature = 1; feature <= 3000; ++feature) {
      const double value = 100 * Random{1}.uniform(feature) + Random{feature + 1}.normal(row) / 3;
      text += fmt::format(" {}:{:.6f}", feature, value);
    }
    text += '\n';
  }
  PcaSketch exact;
  PcaSketch sketched{{.memory = small, .method = EigenMethod::sketch}};
  for (PcaSketch* sketch : {&exact, &sketched}) feed(*sketch, "rows.svm", text);
  CHECK(principal_components(sketched).total_variance ==
        near(principal_components(exact).total_variance, 1e-6));
}

TEST_CASE("the advised budget allows for a few long names among many short ones") {
  std::string text;
  for (std::uint64_t at = 0; at < 100'000; ++at)
    text += fmt::format("v{} v{}\n", Random{1}.bits(at) % 9000, Random{2}.bits(at) % 9000);
  for (std::uint64_t at = 0; at < 6000; ++at) text += fmt::format("v{} {:x>2000}\n", at, at);
  const PairOptions pairs{.count = 2, .tolerance = 1e-6};
  const std::size_t named =
      solved(text, {.memory = small, .method = EigenMethod::sketch}, pairs).exact_needs.memory;
  CHECK(solved(text, {.memory = named, .scratch = no_scratch}, pairs).method == "exact");
}

TEST_CASE("sketched components of sparse rows with unequal variances are covered") {
  Coverage coverage;
  for (const std::uint64_t seed : {10U, 20U}) {
    PcaSketch roomy;
    PcaSketch tight{{.memory = small, .seed = seed, .scratch = no_scratch}};
    add_rows(roomy, seed);
    add_rows(tight, seed);
    const Components found = principal_components(tight, {.count = 4});
    REQUIRE(found.method == "sketch");
    coverage.add(found, principal_components(roomy, {.count = 10}), Which::largest);
  }
  CHECK(coverage.reported == 8);
  CHECK(coverage.covered >= 7);
}

TEST_CASE(
    "the budget and the scratch that eigs names give the answer, and half the budget does not") {
  const std::vector<Entry> entries = GENERATE(dense_with_a_clique, lognormal_diagonal)(1);
  const PairOptions pairs{.count = 2, .tolerance = 1e-6};
  const Eigenpairs first = answer_of(entries, {.memory = small, .scratch = no_scratch}, pairs);
  const auto [memory, scratch] = first.exact_needs;
  REQUIRE(first.pairs.at(1).status == Status::unresolved);
  CHECK(first.pairs[1].memory_to_resolve == memory);
  CHECK(answer_of(entries, {.memory = memory, .scratch = no_scratch}, pairs).method == "exact");
  CHECK(answer_of(entries, {.memory = std::max(small, memory / 2), .scratch = no_scratch}, pairs)
            .method != "exact");

  const Folder folder;
  const Eigenpairs stored =
      answer_of(entries, {.memory = small, .scratch = {folder.path(""), scratch}}, pairs);
  CHECK(stored.method == "exact");
  CHECK(stored.scratch_bytes > 0);
}

TEST_CASE("MAM* names the budget at which it recovers the matrix, if there is one") {
  const auto resolved_at = [](std::size_t memory, std::uint64_t order) {
    Stream stream{1};
    stream.background(order, 0, 1);
    return answer_of(stream.entries, {.memory = memory, .method = EigenMethod::sketch},
                     {.count = 1})
        .pairs.at(0);
  };
  const std::size_t named = resolved_at(small, 1200).memory_to_resolve;
  REQUIRE(named > small);
  CHECK(resolved_at(named, 1200).rank == 1);
  CHECK(resolved_at(named / 2, 1200).status == Status::unresolved);
  CHECK(resolved_at(small, 20'000).memory_to_resolve == 0);
}

TEST_CASE("the budget that pca names gives the answer, and half does not") {
  const auto at = [](std::size_t memory) {
    PcaSketch sketch{{.memory = memory, .scratch = no_scratch}};
    add_rows(sketch, 10);
    return principal_components(sketch, {.count = 2, .tolerance = 1e-6});
  };
  const std::size_t named = at(small).pairs.at(0).memory_to_resolve;
  CHECK(at(named).method == "exact");
  CHECK(at(std::max(small, named / 2)).method == "sketch");
}

TEST_CASE("a large sketch comes whole from a file, and in parts") {
  const EigenOptions options{.memory = 64_MiB, .method = EigenMethod::sketch};
  EigenSketch sketch{options};
  add(sketch, laplacian(1));
  const std::string whole = encode_state({sketch.snapshot()});

  const Folder folder;
  const State loaded = load_state(folder.write("state", whole));
  CHECK(loaded.sketch.stored_array("sketch").in_file.has_value());
  CHECK(std::ranges::equal(EigenSketch::restore(loaded.sketch).snapshot().array("sketch"),
                           sketch.snapshot().array("sketch")));
  CHECK((encode_state(loaded) == whole));

  EigenSketch gathered{options};
  sketch.each_part([&](const Snapshot& part) {
    CHECK(part.stored_array("sketch").size() <= 1_MiB);
    gathered.merge(part);
  });
  CHECK(std::ranges::equal(gathered.snapshot().array("sketch"), sketch.snapshot().array("sketch")));
  CHECK(gathered.snapshot().fact("entries") == sketch.snapshot().fact("entries"));
}

}  // namespace weir::test
