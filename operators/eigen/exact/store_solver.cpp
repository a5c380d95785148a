#include <algorithm>
#include <limits>
#include <numeric>

#include <weir/operators/eigen/core/core_solver.hpp>
#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/eigen/exact/proof.hpp>
#include <weir/operators/eigen/exact/store_solver.hpp>

namespace weir {
namespace {

// Memory that no step asks for by name: indexes, and each thread's stack, blocks and BLAS buffers.
constexpr std::size_t unlisted_bytes = 2_MiB;
constexpr std::size_t unlisted_bytes_per_lane = 768_KiB;
constexpr std::size_t most_proposed_coordinates = 4096;
// Vectors that the numbering of the rows is worth, in memory.
constexpr Index numbering_vectors = 6;

/// The first `count` declared ids that are not among `ids`.
std::vector<std::uint64_t> empty_rows(const EigenState& state, const Chunk& ids,
                                      std::size_t count) {
  const std::size_t size = ids.size() / sizeof(std::uint64_t);
  constexpr std::size_t stretch = 8192;
  std::vector<std::uint64_t> empty;
  Buffer<std::uint64_t> buffer;
  std::uint64_t next = 0;  // Counted from the first declared id.
  const auto add_up_to = [&](std::uint64_t end) {
    for (; next < std::min(end, state.order) && empty.size() < count; ++next)
      empty.push_back(state.first_id + next);
  };
  for (std::size_t first = 0; first < size && next < state.order && empty.size() < count;
       first += stretch) {
    for (const std::uint64_t id : ids.view(first, std::min(stretch, size - first), buffer)) {
      if (id < state.first_id || next >= state.order) continue;
      add_up_to(id - state.first_id);
      next = std::min(id - state.first_id, state.order - 1) + 1;
    }
  }
  add_up_to(state.order);
  return empty;
}

/// Pairs whose intervals overlap may be mixtures of each other's eigenvectors. Such a cluster has
/// as many eigenvalues within the norm of all its residuals (Kahan), and that is the error of each.
Vector cluster_errors(const Vector& values, const Vector& residuals,
                      const std::vector<bool>& precise) {
  Vector errors = residuals;
  for (Index first = 0, last = 1; first < values.size(); first = last++) {
    const auto error = [&] { return residuals.segment(first, last - first).stableNorm(); };
    // A pair that is swamped says nothing about its precise neighbours.
    while (last < values.size() &&
           (precise.empty() || (precise[to_size(last)] && precise[to_size(first)])) &&
           std::abs(values(last) - values(last - 1)) <= error() + residuals(last))
      ++last;
    errors.segment(first, last - first).setConstant(error());
  }
  return errors;
}

class StoreSolver {
 public:
  StoreSolver(const EigenState& state, const EntryStore& store, const PairOptions& options,
              std::size_t bytes, Eigenpairs& result)
      : state_{state},
        store_{store},
        options_{options},
        workspace_{bytes, state.scratch},
        result_{result} {
    if (options.watch) workspace_.proceed = [this] { return options_.watch({stage_}); };
    unlisted_ = workspace_.lease(unlisted_bytes + workspace_.lanes() * unlisted_bytes_per_lane);
    Workspace::tidy_after(store.totals().bytes);
  }

  /// Only the state's own store has a proposer.
  void run(bool may_propose) {
    workspace_.on_lanes([&] { solve(may_propose); });
  }

 private:
  void solve(bool may_propose) {
    may_propose &= state_.options.method == EigenMethod::automatic && !state_.dense &&
                   !options_.whole_vectors && options_.sparsity != all_coordinates;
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
    const Vector errors =
        status == Status::exact && spectrum.converged
            ? cluster_errors(spectrum.values, spectrum.residuals, spectrum.precise)
            : spectrum.residuals;
    Pairs pairs;
    std::vector<WholeVectors::Column> columns;
    for (Index at = 0; at < spectrum.values.size(); ++at) {
      if (spectrum.precise.empty()) {
        pairs.push_back(judge_residual(spectrum.values, errors(at), at, status, spectrum.converged,
                                       0,
                                       spectrum.interrupted ? widest_error : widest_stalled_error));
      } else {
        pairs.push_back(
            judge_precision(spectrum.values(at), errors(at), spectrum.precise[to_size(at)]));
      }
      if (pairs.back().status == Status::exact && !spectrum.has_unlisted_twin.empty())
        pairs.back().repeated = spectrum.has_unlisted_twin[to_size(at)];
      columns.push_back(
          {pairs.back().status == Status::unresolved ? Chunk{} : spectrum.vectors[to_size(at)]});
    }
    // A declared row without entries is an eigenvector of eigenvalue zero.
    const std::size_t zeros = status == Status::exact && !spectrum.interrupted ? options_.count : 0;
    for (const std::uint64_t id : empty_rows(state_, found.ids, zeros)) {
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
    if (!spectrum.converged && !spectrum.interrupted)
      result_.note =
          "Lanczos gave up on a tight cluster of eigenvalues; a larger tolerance may converge";
  }

  void withhold_swamped(std::vector<WholeVectors::Column>& columns) {
    result_.noise_floor = withdraw_swamped(result_.pairs);
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (result_.pairs[at].status == Status::exact) continue;
      result_.note = "some eigenvalues are too small beside the largest to be found exactly";
      if (result_.pairs[at].status == Status::unresolved) columns[at] = {};
    }
  }

  const EigenState& state_;
  const EntryStore& store_;
  const PairOptions& options_;
  Workspace workspace_;
  Workspace::Lease unlisted_;
  SolveStage stage_ = SolveStage::numbering;
  Eigenpairs& result_;
};

}  // namespace

void solve_store(const EigenState& state, const PairOptions& options, std::size_t bytes,
                 Eigenpairs& result) {
  StoreSolver{state, state.store.value(), options, bytes, result}.run(true);
}

void solve_whole_core(const Summary& summary, const EigenState& state, const PairOptions& options,
                      std::size_t bytes, Eigenpairs& result) {
  const HeavyCore& core = summary.core.value();
  EntryStore store{bytes, nullptr};
  store_core(core.kept(), core.names(), state.rule(), summary.keys, store);
  StoreSolver{state, store, options, bytes - std::min(bytes, store.resident_bytes()), result}.run(
      false);
}

}  // namespace weir
