#include <algorithm>

#include <weir/operators/eigen/core_matrix.hpp>
#include <weir/operators/eigen/core_solver.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/eigen/scan_locator.hpp>
#include <weir/operators/eigen/sketch_solver.hpp>

namespace weir {
namespace {

/// A row without entries is an eigenvector of eigenvalue zero.
void add_empty_rows(Pairs& pairs, const std::vector<std::uint64_t>& keys, Status status,
                    bool complex) {
  for (const std::uint64_t key : keys) {
    pairs.push_back({.status = status,
                     .captured = 1,
                     .ids = {key},
                     .weights = {1},
                     .weights_imag = std::vector<double>(complex ? 1 : 0)});
  }
}

void decode(const EigenState& state, SketchProblem problem, const BitTests* bits,
            const PairOptions& options, Eigenpairs& result) {
  if (bits != nullptr) {
    problem.locate = [&, keys = Keys{state.options.seed}](const MatrixIn& vectors) {
      std::vector<Candidate> found = bits->locate(vectors);
      // One misread bit of a key gives an id that is as good as random.
      std::erase_if(found, [&](const Candidate& candidate) {
        return keys.id(candidate.key) > state.largest_id;
      });
      return found;
    };
  }
  if (state.options.locator == Locator::scan) {
    problem.locate = [&](const MatrixIn& vectors) {
      return scan_support(state.linear->main.measurement(), Keys{state.options.seed},
                          state.largest_id, vectors, options.sparsity);
    };
  }
  if (problem.locate) problem.candidates.clear();
  SketchAnswer answer = solve_sketch(std::move(problem), options);
  if (answer.all_rows) {
    KeyIndex used;
    for (const std::uint64_t key : *answer.all_rows) used.insert(key);
    add_empty_rows(answer.pairs, unused_keys(state, used, options.count), Status::resolved,
                   state.complex);
    rank_pairs(answer.pairs, options);
  }
  if (!result.pairs.empty() && !better_supported(answer.pairs, result.pairs)) return;
  result.method = "sketch";
  result.noise_floor = answer.noise_floor;
  result.pairs = std::move(answer.pairs);
}

void solve_with_core(const EigenState& state, const PairOptions& options, Eigenpairs& result) {
  CoreAnswer answer = solve_core(state, options);
  result.method = answer.exact ? "exact" : "core";
  result.noise_floor = answer.noise_floor;
  result.pairs = std::move(answer.pairs);
  if (answer.exact) {
    add_empty_rows(result.pairs, answer.empty_rows, Status::exact, state.complex);
    rank_pairs(result.pairs, options);
    return;
  }
  result.pairs.resize(options.count);
  if (!answer.whole) return;
  std::optional<BitTests> bits;
  if (state.linear->bits) {
    bits = state.linear->bits->copy();
    bits->add(state.core->kept());
  }
  decode(state, {.sketch = *answer.whole, .candidates = std::move(answer.candidates)},
         bits ? &*bits : nullptr, options, result);
}

Pairs solve_whole(const DenseMatrix& dense, const PairOptions& options) {
  const Spectrum spectrum = extreme_eigenpairs(dense.matrix().as_operator(),
                                               {.count = to_index(options.count),
                                                .which = options.which,
                                                .patience = patience(dense.matrix().cells().size()),
                                                .dense_bytes = options.workspace});
  return exact_pairs(spectrum, dense.keys(), options);
}

/// The least of two budgets: for keeping every entry, and for a low enough noise floor.
std::size_t memory_to_resolve(const EigenState& state, double floor, double value,
                              const PairOptions& options) {
  const std::size_t by_floor = memory_for_floor(state.plan, floor, value);
  if (!state.core) return by_floor;
  const auto entries = static_cast<double>(state.entries);
  // Without a declared order, a mean degree of ten is a guess.
  const double rows =
      state.order > 0 ? std::min(2 * entries, static_cast<double>(state.order)) : entries / 5;
  const double kept =
      1.4 * entries * static_cast<double>(EntryTable::bytes_per_entry(state.complex));
  const double solver = CoreMatrix::bytes_needed(entries, rows, state.complex,
                                                 to_size(lanczos_vectors(to_index(options.count))));
  std::size_t exact = std::max(state.plan.budget_for(&MemoryPlan::state, kept),
                               state.plan.budget_for(&MemoryPlan::workspace, solver));
  if (state.order > 0 && 8 * entries >= square(rows))
    exact = state.plan.budget_for(&MemoryPlan::state, (state.complex ? 8 : 4) * square(rows + 2));
  return std::max(std::min(by_floor, exact), 2 * state.plan.budget);
}

}  // namespace

Eigenpairs top_eigenpairs(const EigenSketch& sketch, const PairOptions& chosen) {
  check_options(chosen);
  const EigenState& state = sketch.state();
  Eigenpairs result{.method = state.options.method == EigenMethod::sketch ? "sketch" : "exact",
                    .entries = state.entries};
  if (!state.linear || (state.entries == 0 && state.order == 0)) {
    if (chosen.partial) return result;
    throw InputError{"there are no entries"};
  }
  PairOptions options = chosen;
  if (options.workspace == 0) options.workspace = state.plan.workspace;
  if (state.order > 0 && !state.parts.has_edge_lists())
    options.count = std::min<std::uint64_t>(options.count, state.order);
  const HermitianParts::Reading reading = state.parts.conclude(options.partial, options.symmetrize);
  result.edges = reading.edges;
  result.order = state.order;
  result.first_id = state.first_id;

  const LinearParts& linear = *state.linear;
  if (state.dense) {
    result.pairs = solve_whole(*state.dense, options);
  } else if (state.core) {
    solve_with_core(state, options, result);
  } else {
    decode(state,
           {linear.main, linear.check ? &*linear.check : nullptr,
            state.rows ? state.rows->candidates() : std::vector<Candidate>{}},
           linear.bits ? &*linear.bits : nullptr, options, result);
  }
  if (result.method != "exact") result.sketch_rows = linear.main.rows();

  const Keys keys{state.options.seed};
  const NameStore no_names;
  const NameStore& names =
      state.core ? state.core->names() : (state.rows ? state.rows->names() : no_names);
  for (Eigenpair& pair : result.pairs) {
    if (pair.status == Status::unresolved) {
      pair = {.memory_to_resolve =
                  memory_to_resolve(state, result.noise_floor, pair.value, options)};
    }
    pair.value *= reading.scale;
    pair.value_error *= reading.scale;
    for (std::uint64_t& id : pair.ids) {
      const std::string_view name = names.find(id);
      id = keys.id(id);
      pair.indices.push_back(name.empty() ? std::to_string(id) : std::string{name});
    }
  }
  result.noise_floor *= reading.scale;
  return result;
}

}  // namespace weir
