#include <algorithm>
#include <limits>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/pca/kept_axes.hpp>
#include <weir/operators/pca/solved_axes.hpp>
#include <weir/operators/pca/summed_samples.hpp>
#include <weir/operators/store/arrangement.hpp>

namespace weir {

PairOptions settled_options(const PcaState& state, PairOptions options) {
  check_options(options);
  if (options.graph_operator != GraphOperator::adjacency)
    throw OptionError{"`operator` has no effect on principal components"};
  if (options.workspace == 0) options.workspace = state.plan.workspace;
  const std::uint64_t width = state.columns.empty() ? state.numbering.width : state.columns.size();
  if (width > 0) options.count = std::min<std::uint64_t>(options.count, width);
  if (options.scores && state.started() && !state.kept)
    throw InputError{
        "`scores` needs the rows, and the state has only their sums; make it with "
        "`keep_rows=true`"};
  return options;
}

SolvedAxes::SolvedAxes(const PcaState& state, const PairOptions& options, Components& result)
    : state_{state}, options_{options} {
  if (!state.kept || !try_kept_rows(result)) solve_sums(result);
  add_absent_features();
  hold_to_tolerance(axes.verdicts, options);
  Pairs& pairs = axes.verdicts.pairs;
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    if (pairs[at].status == Status::unresolved) axes.columns[at] = {};
    make_largest_positive(axes.columns[at].values);
  }
  mark_repeats(pairs);
  if (!axes.note.empty()) result.note = axes.note;
  if (axes.interrupted) result.note = solve_was_interrupted;
  workspace().on_lanes([&] {
    std::tie(direction_pairs, directions) = wants_sparse(options)
                                                ? sparse_directions(axes, options, workspace())
                                                : std::pair{pairs, axes.columns};
  });
}

/// Returns false, with a note that says why, if the answer has to come from sums instead.
bool SolvedAxes::try_kept_rows(Components& result) {
  const SampleStore& kept = state_.kept.value();
  const std::size_t share = state_.plan.state;
  const std::size_t bytes =
      options_.workspace + share - std::min(share, kept.entries().resident_bytes());
  const bool has_no_choice = !state_.need_for_rows().empty() || !kept.has_whole_rows();
  std::string cause;
  try {
    solve_ = std::make_unique<ExactSolve>(bytes, state_.scratch, options_);
    solve_->stage = SolveStage::sorting;
    Workspace::tidy_after(kept.entries().totals().bytes);
    workspace().on_lanes([&] { axes = kept_axes(state_, options_, workspace(), result); });
    return true;
  } catch (const Interrupted&) {
    axes = {.verdicts = {Pairs(options_.count), std::numeric_limits<double>::infinity()},
            .columns = std::vector<WholeVectors::Column>(options_.count),
            .interrupted = true};
    return true;
  } catch (const ScratchError& error) {
    if (has_no_choice) throw;
    cause = error.what();
  } catch (const BudgetError& error) {
    if (has_no_choice) throw;
    if (state_.scratch) cause = error.what();
  }
  solve_.reset();
  Workspace::tidy_after(bytes);
  summed_ = summed_copy(state_, 0);
  summed_->scratch_failure = cause;
  return false;
}

void SolvedAxes::solve_sums(Components& result) {
  const PcaState& own = state();
  result.rows = own.rows;
  result.dropped_rows = own.dropped_rows;
  require_two_rows(own.rows);
  KeyIndex columns;
  for (const std::uint64_t key : own.column_keys) columns.insert(key);
  const auto id_of = [&](std::uint64_t key) -> std::uint64_t {
    if (own.columns.empty()) return own.keys.id(key);
    Snapshot::expect(columns.find(key) != KeyIndex::absent, "columns");
    return columns.find(key);
  };
  // Sums keep to the budget by their own sizes.
  solve_ =
      std::make_unique<ExactSolve>(std::numeric_limits<std::size_t>::max() / 2, nullptr, options_);
  PairOptions options = options_;
  options.watch = nullptr;
  if (summed_) options.workspace -= std::min(options.workspace / 2, own.plan.state / 2);
  if (options.whole_vectors) options.sparsity = all_coordinates;
  const double count = static_cast<double>(own.rows) - own.faded_rows;
  axes = own.stage->solve({count, id_of, own.resolution()}, options, workspace());
  if (axes.sketch_rows > 0 && !own.scratch_failure.empty())
    axes.note = own.scratch_failure + from_the_sketch;
}

/// A feature that never has a value is a component without variance.
void SolvedAxes::add_absent_features() {
  if (axes.sketch_rows > 0 || axes.verdicts.noise_floor > 0 || state_.options.variable > 0) return;
  std::vector<std::uint64_t> absent;
  if (state_.columns.empty() && !state_.options.features.empty()) {
    const SampleSteps steps = state_.sample_steps();
    for (const std::uint64_t id : steps.features.ids()) {
      if (absent.size() < options_.count && !absent_ids(axes.ids, {id, 1}, 1).empty())
        absent.push_back(id);
    }
  } else {
    absent = absent_ids(axes.ids, state_.feature_ids(), options_.count);
  }
  Pairs& pairs = axes.verdicts.pairs;
  std::size_t place = options_.which == Which::smallest ? 0 : pairs.size();
  for (const std::uint64_t id : absent) {
    pairs.insert(pairs.begin() + to_index(place), {.status = Status::exact});
    axes.columns.insert(axes.columns.begin() + to_index(place++), {.unit = id});
  }
  pairs.resize(std::min(pairs.size(), options_.count));
  axes.columns.resize(pairs.size());
  number_pairs(pairs);
}

}  // namespace weir
