#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/eigen/exact/needs.hpp>
#include <weir/operators/eigen/exact/store_solver.hpp>
#include <weir/operators/eigen/intake/two_sides.hpp>
#include <weir/operators/eigen/summary/summary_solver.hpp>

namespace weir {
namespace {

constexpr std::size_t few_pairs = 16;

using StoreSolve = std::function<void(ExactSolve&, Eigenpairs&)>;

bool needs_store(const PairOptions& options) {
  return options.graph_operator != GraphOperator::adjacency;
}

void answer_from(const Summary& summary, const EigenState& state, PairOptions options,
                 Eigenpairs& result) {
  const std::size_t sparsity = options.listed();
  if (options.whole_vectors) options.sparsity = all_coordinates;
  SummaryAnswer answer;
  Workspace{options.workspace}.on_lanes([&] { answer = solve_summary(summary, state, options); });
  result.method = answer.method;
  hold_to_tolerance(answer.verdicts, options);
  result.noise_floor = answer.verdicts.noise_floor;
  result.sketch_rows = summary.main.rows();
  result.pairs = std::move(answer.verdicts.pairs);
  for (Eigenpair& pair : result.pairs) {
    for (std::uint64_t& id : pair.ids) {
      const std::string_view name = summary.names().find(id);
      id = summary.keys.id(id);
      pair.indices.push_back(spell_id(id, name, state.parts.bipartite()));
    }
  }
  if (options.whole_vectors) gather_vectors(result, sparsity);
  if (!result.lacks_ranks()) return;
  const ExactNeeds needs = exact_needs(state, summary, options.count);
  const bool alone = state.options.method == EigenMethod::sketch;
  advise(result, needs, alone ? memory_to_recover(state, summary) : needs.memory);
}

/// Returns false, with a note that says why, if the answer has to come from a sketch instead.
bool try_exact(const EigenState& state, const PairOptions& options, Eigenpairs& result,
               const std::function<void()>& solve_exactly) {
  const bool only_exact = state.options.method == EigenMethod::exact || needs_store(options);
  std::string note = std::exchange(result.note, {});
  try {
    solve_exactly();
    return true;
  } catch (const Interrupted&) {
    result.interrupted = true;
    result.noise_floor = std::numeric_limits<double>::infinity();
    result.pairs.assign(options.count, {});
    if (options.whole_vectors) gather_vectors(result, options.listed());
    return true;
  } catch (const ScratchError& error) {
    if (only_exact) throw;
    note = error.what() + from_the_sketch;
  } catch (const BudgetError& error) {
    if (only_exact) throw;
    if (state.scratch && note.empty()) note = error.what() + from_the_sketch;
  }
  result.note = note;
  return false;
}

void solve_without_store(const Summary& summary, const EigenState& state,
                         const PairOptions& options, Eigenpairs& result) {
  if (summary.core && !summary.core->spilled()) {
    // The sketch's share of the state is still untouched.
    const std::size_t all = options.workspace + summary.main.bytes();
    const std::size_t bytes = all - std::min(all / 2, summary.names().bytes());
    if (try_exact(state, options, result,
                  [&] { solve_whole_core(summary, state, options, bytes, result); }))
      return;
  }
  answer_from(summary, state, options, result);
}

/// For a store that cannot be finished: a summary of it, in the memory that the store leaves.
void solve_by_replay(const EigenState& state, PairOptions options, std::size_t bytes,
                     Eigenpairs& result) {
  const EntryStore& store = state.store.value();
  const std::size_t share = std::min(state.plan.state, bytes / 2);
  Workspace::tidy_after(store.totals().bytes);
  Summary summary{EigenShape::for_answers(state.options, share, state.complex), share,
                  state.complex, Keys{state.options.seed}};
  summary.add(store, state.rule(), share / 4);
  if (store.totals().names > 0)
    summary.name_rows([&](const EntryStore::Visit& visit) { store.each_block(visit); },
                      state.dilated);
  options.workspace = bytes - share;
  solve_without_store(summary, state, options, result);
}

void solve(const EigenState& state, const PairOptions& options, const StoreSolve& solve_stored,
           Eigenpairs& result) {
  if (!state.store) {
    if (!state.scratch_failure.empty()) result.note = state.scratch_failure + from_the_sketch;
    solve_without_store(*state.summary, state, options, result);
    return;
  }
  // What the store leaves of the state's share is free too. During a pass, where the workspace is
  // smaller, the sketch that this one was copied from may need some to give its store up.
  const bool live = options.workspace < state.plan.workspace;
  const std::size_t share = live ? state.plan.state / 4 * 3 : state.plan.state;
  const std::size_t names = state.store->totals().names > 0 ? state.known_names.bytes() : 0;
  // The pool is empty after a pass. Where there is no scratch, it may make the difference, unless
  // many pairs need that slack for their own temporaries.
  const bool borrows = !live && options.count <= few_pairs;
  const std::size_t pool = borrows ? state.plan.pool : 0;
  const std::size_t bytes =
      options.workspace + share - std::min(share, state.store->resident_bytes() + names);
  const auto solve_exactly = [&] {
    ExactSolve exact{bytes + (state.scratch ? 0 : pool), state.scratch, options};
    Workspace::tidy_after(state.store->totals().bytes);
    exact.workspace().on_lanes([&] { solve_stored(exact, result); });
  };
  if (!try_exact(state, options, result, solve_exactly))
    solve_by_replay(state, options, bytes + pool / 2, result);
}

}  // namespace

void require_solvable(const EigenSketch& sketch, const PairOptions& options) {
  check_options(options);
  const EigenState& state = sketch.state();
  const auto bytes =
      2 * static_cast<double>(projection_bytes(least_basis(to_index(options.count))));
  if (state.options.method != EigenMethod::sketch &&
      bytes > static_cast<double>(state.plan.workspace)) {
    throw BudgetError{
        fmt::format("{} pairs do not fit a memory budget of {}; use `memory={}`", options.count,
                    format_bytes(state.plan.budget),
                    format_bytes(state.plan.budget_for(&MemoryPlan::workspace, bytes)))};
  }
  if (needs_store(options) && !state.store) {
    throw BudgetError{fmt::format(
        "`operator={}` needs all entries, and only a sketch of them is left; raise `memory`, or "
        "use `scratch`",
        name_of(options.graph_operator))};
  }
  if (options.partial) return;
  if (state.is_empty()) throw InputError{"there are no entries"};
  if (options.graph_operator != GraphOperator::pagerank)
    static_cast<void>(state.parts.conclude(false, options.symmetrize));
}

Eigenpairs top_eigenpairs(const EigenSketch& sketch, const PairOptions& options) {
  return solve_with(sketch, options, {});
}

Eigenpairs solve_with(const EigenSketch& sketch, const PairOptions& chosen,
                      const StoreSolve& solve_stored) {
  require_solvable(sketch, chosen);
  const EigenState& state = sketch.state();
  Eigenpairs result{.method = state.options.method == EigenMethod::sketch ? "sketch" : "exact",
                    .entries = state.entries - std::min(state.entries, state.subtracted),
                    .bipartite = state.parts.bipartite(),
                    .subtracted_entries = state.subtracted};
  if (state.is_empty()) return result;
  PairOptions options = chosen;
  if (options.workspace == 0) options.workspace = state.plan.workspace;
  if (state.order > 0 && !state.parts.has_edge_lists())
    options.count = std::min<std::uint64_t>(options.count, state.order);
  HermitianParts::Reading reading;
  if (options.graph_operator == GraphOperator::pagerank) {
    options.count = 1;
  } else {
    reading = state.parts.conclude(options.partial, options.symmetrize);
  }
  // Dividing by the degrees undoes any scale.
  if (needs_store(options)) reading.scale = 1;
  result.graph_operator = options.graph_operator;
  result.edges = reading.edges;
  result.reciprocal_pairs = reading.reciprocal_pairs;
  result.self_loops = reading.self_loops;
  result.order = state.order;
  result.first_id = state.first_id;

  const StoreSolve usual = [&](ExactSolve& exact, Eigenpairs& found) {
    solve_store(state, options, exact, found);
  };
  solve(state, options, solve_stored ? solve_stored : usual, result);
  if (result.interrupted) result.note = solve_was_interrupted;
  for (Eigenpair& pair : result.pairs) {
    if (pair.status == Status::unresolved) pair.value = pair.value_error = 0;
    pair.value *= reading.scale;
    pair.value_error *= reading.scale;
  }
  mark_repeats(result.pairs);
  result.noise_floor *= reading.scale;
  result.scratch_bytes = state.scratch ? state.scratch->peak() : 0;
  return result;
}

}  // namespace weir
