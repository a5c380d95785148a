#include <algorithm>
#include <limits>
#include <numeric>

#include <weir/operators/eigen/core/core_solver.hpp>
#include <weir/operators/eigen/exact/graph_operators.hpp>
#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/eigen/exact/proof.hpp>
#include <weir/operators/eigen/exact/store_solver.hpp>
#include <weir/operators/store/arrangement.hpp>

namespace weir {
namespace {

constexpr std::size_t most_proposed_coordinates = 4096;
// Vectors that the numbering of the rows is worth, in memory.
constexpr Index numbering_vectors = 6;

class StoreSolver {
 public:
  StoreSolver(const EigenState& state, const EntryStore& store, const PairOptions& options,
              ExactSolve& solve, Eigenpairs& result)
      : state_{state},
        store_{store},
        options_{options},
        workspace_{solve.workspace()},
        stage_{solve.stage},
        result_{result} {}

  /// Only the state's own store has a proposer.
  void solve(bool may_propose) {
    if (options_.graph_operator == GraphOperator::normalized)
      require_plain_weights(state_, workspace_);
    may_propose &= state_.options.method == EigenMethod::automatic && !state_.dense &&
                   !options_.whole_vectors && options_.sparsity != all_coordinates &&
                   options_.graph_operator == GraphOperator::adjacency;
    // Complex runs have no fast product, so tiles are better where there is room for them.
    if (is_dense(store_, state_.first_id, state_.order) && !(state_.complex && state_.scratch)) {
      conclude(solve_dense_store(store_, state_.rule(), state_.first_id, state_.order, options_,
                                 workspace_));
      return;
    }
    const bool many_entries = may_propose && state_.worth_proposing();
    if (many_entries && try_proposal()) return;
    if (state_.store) state_.keep_proposer(nullptr);

    stage_ = SolveStage::numbering;
    RowNumbers numbers{store_, workspace_};
    if (may_propose && !many_entries && has_many_rows(numbers) && try_proposal()) return;
    stage_ = SolveStage::sorting;
    conclude(solve_tiled(store_, state_.rule(), std::move(numbers), options_, workspace_));
  }

 private:
  /// Whether the usual basis would not fit in memory.
  [[nodiscard]] bool has_many_rows(const RowNumbers& numbers) const {
    const Index vectors = lanczos_vectors(to_index(options_.count)) + numbering_vectors;
    return numbers.rows().size() * to_size(vectors) * (state_.complex ? 2 : 1) * sizeof(double) >
           options_.workspace + state_.proposer_bytes();
  }

  bool try_proposal() {
    if (workspace_.free() < 3 * state_.proposer_bytes()) return false;
    stage_ = SolveStage::proving;
    const Workspace::Lease held = workspace_.lease(state_.proposer_bytes());
    std::unique_ptr<Summary> proposer = state_.take_proposer();
    // A core that has it all makes the exact answer cheap, however many repeats the store has.
    if (!proposer->core.value().spilled()) return false;
    PairOptions asking = options_;
    asking.sparsity = most_proposed_coordinates;
    asking.workspace =
        std::min(workspace_.free(), 3 * workspace_for_few_rows(*proposer, asking) / 2);
    Pairs proposal;
    try {
      proposal = solve_core(*proposer, asking).trials.verdicts(asking).pairs;
    } catch (const Error&) {
      return false;  // The exact path takes more pairs and larger values than a small sketch.
    }
    std::optional<StoredSpectrum> proved =
        prove(store_, state_.rule(), *proposer, proposal, options_, workspace_);
    if (!proved) return false;
    result_.method = "core";
    result_.proved = true;
    result_.sketch_rows = proposer->main.rows();
    state_.keep_proposer(std::move(proposer));
    proved->spectrum.precise.clear();  // That was said of the proposal's part of the matrix.
    conclude(*proved, Status::resolved);
    return true;
  }

  void conclude(const StoredSpectrum& found, Status status = Status::exact) {
    const LongSpectrum& spectrum = found.spectrum;
    Pairs pairs = judge_spectrum(spectrum, status);
    std::vector<WholeVectors::Column> columns;
    columns.reserve(pairs.size());
    for (std::size_t at = 0; at < pairs.size(); ++at)
      columns.push_back({pairs[at].status == Status::unresolved ? Chunk{} : spectrum.vectors[at]});
    // A declared row without entries is an eigenvector of eigenvalue zero.
    const std::size_t zeros = status == Status::exact && !spectrum.interrupted ? options_.count : 0;
    for (const std::uint64_t id : absent_ids(found.ids, {state_.first_id, state_.order}, zeros)) {
      pairs.push_back({.status = spectrum.converged ? Status::exact : Status::resolved});
      columns.push_back({.unit = id});
    }
    mark_repeats(pairs);  // While the twins of the last pair are still there.
    std::vector<std::size_t> order(pairs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) {
      return sort_key(pairs[at].value, options_.which);
    });
    order.resize(std::min(order.size(), options_.count));

    WholeVectors::Parts parts{.ids = found.ids,
                              .complex = state_.complex,
                              .first_id = state_.first_id,
                              .order = state_.order,
                              .memory = workspace_.free() / 2,
                              .bipartite = state_.parts.bipartite()};
    for (const std::size_t at : order) {
      result_.pairs.push_back(pairs[at]);
      parts.columns.push_back(columns[at]);
    }
    if (spectrum.converged) {
      number_pairs(result_.pairs);
    } else {
      result_.noise_floor = std::numeric_limits<double>::infinity();
    }
    if (!spectrum.precise.empty()) withhold_swamped(parts.columns);
    lend_names(store_, parts);
    list_coordinates(std::move(parts), options_, result_);
    result_.interrupted = spectrum.interrupted;
    if (!spectrum.converged && !spectrum.interrupted) result_.note = lanczos_gave_up;
  }

  void withhold_swamped(std::vector<WholeVectors::Column>& columns) {
    result_.noise_floor = withdraw_swamped(result_.pairs);
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (result_.pairs[at].status == Status::exact) continue;
      result_.note = too_small_beside_largest;
      if (result_.pairs[at].status == Status::unresolved) columns[at] = {};
    }
  }

  const EigenState& state_;
  const EntryStore& store_;
  const PairOptions& options_;
  const Workspace& workspace_;
  SolveStage& stage_;
  Eigenpairs& result_;
};

}  // namespace

void solve_store(const EigenState& state, const PairOptions& options, ExactSolve& solve,
                 Eigenpairs& result) {
  if (options.graph_operator == GraphOperator::pagerank) {
    solve_pagerank(state, options, solve, result);
  } else {
    StoreSolver{state, state.store.value(), options, solve, result}.solve(true);
  }
}

void solve_whole_core(const Summary& summary, const EigenState& state, const PairOptions& options,
                      std::size_t bytes, Eigenpairs& result) {
  const HeavyCore& core = summary.core.value();
  EntryStore store{bytes, nullptr};
  store_core(core.kept(), core.names(), state.rule(), summary.keys, store);
  ExactSolve solve{bytes - std::min(bytes, store.resident_bytes()), state.scratch, options};
  Workspace::tidy_after(store.totals().bytes);
  solve.workspace().on_lanes(
      [&] { StoreSolver{state, store, options, solve, result}.solve(false); });
}

}  // namespace weir
