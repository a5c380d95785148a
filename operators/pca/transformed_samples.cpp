#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/pca/transformed_samples.hpp>
#include <weir/operators/pca/variable_features.hpp>

namespace weir {
namespace {

// The moments of a feature in each lane, and its score.
constexpr std::size_t bytes_per_lane_feature = 16;
constexpr std::size_t bytes_per_scored_feature = 72;

/// Applies the steps to blocks of rising rows, of which some may be partial.
class StepRunner {
 public:
  StepRunner(const EntryStore& rows, SampleSteps steps, const Workspace& workspace)
      : steps_{std::move(steps)}, totals_{rows, workspace, [&](const Block& block) {
                                            RowList list;
                                            RowBlock{block}.decode(block.weight(), list);
                                            return steps_.total_of(list, 0);
                                          }} {}

  void operator()(RowList& list, bool partial, Buffer<std::uint64_t>& dropped) const {
    try {
      steps_.apply(list, dropped,
                   partial ? std::optional{totals_.of(list.ids.front())} : std::nullopt);
    } catch (const RecordError& error) {
      throw InputError{fmt::format("sample {}: {}", error.record(), error.what())};
    }
  }

 private:
  SampleSteps steps_;
  PartialSums totals_;
};

/// The ids of dropped rows, a piece at a time. A long row is dropped once for each of its blocks.
class DroppedRows {
 public:
  explicit DroppedRows(const Workspace& workspace)
      : workspace_{workspace}, shelf_{workspace, workspace.free() / 8 * 7} {}

  void add(Buffer<std::uint64_t>& ids) {
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    const std::span fresh = std::span{ids}.subspan(!ids.empty() && ids.front() == last_ ? 1 : 0);
    if (!fresh.empty()) {
      pieces_.push_back(shelf_.put(fresh));
      bytes_ += fresh.size_bytes();
      last_ = fresh.back();
    }
    ids.clear();
  }

  [[nodiscard]] Chunk all() const {
    Chunk whole = make_chunk(workspace_, bytes_);
    for (std::size_t first = 0; const Chunk& piece : pieces_) {
      piece.copy_to(whole.slice(first, piece.size()));
      first += piece.size();
    }
    return whole;
  }

 private:
  const Workspace& workspace_;
  Shelf shelf_;
  std::vector<Chunk> pieces_;
  std::size_t bytes_ = 0;
  std::optional<std::uint64_t> last_;
};

/// Dispersions are those of the values before any logarithm. Without `log1p`, the data is taken to
/// have had one.
std::vector<std::uint64_t> select_variable(const PcaState& state, const EntryStore& rows,
                                           SampleSteps steps, IdRange features,
                                           const Workspace& whole) {
  const std::vector<std::uint64_t> candidates = steps.features.ids();
  if (!candidates.empty()) features = {0, candidates.size()};
  steps.kept = steps.features;
  const bool logged = !std::exchange(steps.preprocessing.log1p, false);
  if (features.size > whole.free() / (bytes_per_scored_feature + bytes_per_lane_feature))
    throw BudgetError{fmt::format("`variable` has no room for {} features", features.size)};
  const Workspace workspace = whole.with_lanes(
      (whole.free() / features.size - bytes_per_scored_feature) / bytes_per_lane_feature / 2);

  const StepRunner run{rows, std::move(steps), workspace};
  std::vector<Eigen::Matrix2Xd> moments(workspace.lanes());
  std::vector<Buffer<std::uint64_t>> dropped(workspace.lanes());
  std::vector<double> dropped_counts(workspace.lanes());
  sweep_rows(rows, workspace, [&](std::size_t lane, RowList& list, bool partial) {
    run(list, partial, dropped[lane]);
    if (!partial)
      dropped_counts[lane] += static_cast<double>(std::exchange(dropped[lane], {}).size());
    if (logged)
      as_vector(std::span{list.values}) = as_vector(std::span{list.values}).array().expm1();
    if (moments[lane].cols() == 0) moments[lane].setZero(2, to_index(features.size));
    for (std::size_t at = 0; at < list.values.size(); ++at) {
      moments[lane].col(to_index(list.columns[at] - features.first)) +=
          Eigen::Vector2d{list.values[at], square(list.values[at])};
    }
  });
  Eigen::Matrix2Xd total = Eigen::Matrix2Xd::Zero(2, to_index(features.size));
  auto count = static_cast<double>(state.kept->numbers().rows());
  for (std::size_t lane = 0; lane < moments.size(); ++lane) {
    if (moments[lane].cols() > 0) total += moments[lane];
    count -= dropped_counts[lane];
  }
  const Vector means = total.row(0) / count;
  const Vector variances =
      (total.row(1).transpose() - count * means.cwiseAbs2()).cwiseMax(0) / (count - 1);
  std::vector<std::uint64_t> chosen = most_variable(means, variances, state.options.variable);
  for (std::uint64_t& id : chosen) id = candidates.empty() ? features.first + id : candidates[id];
  return chosen;
}

}  // namespace

TransformedSamples transform_samples(const PcaState& state, const Workspace& workspace) {
  const SampleStore& kept = state.kept.value();
  SampleSteps steps = state.columns.empty() ? state.sample_steps() : SampleSteps{};
  const IdRange features = state.feature_ids();
  if (!steps.changes_rows() && state.options.variable == 0 && !state.has_missing)
    return {.store = borrow(kept.entries()), .columns = features};

  const SharedStore rows = kept.rising_rows(workspace, workspace.free() / 2);
  steps.kept = state.options.variable > 0 && features.size > 0
                   ? Selection{select_variable(state, *rows, steps, features, workspace)}
                   : steps.features;
  TransformedSamples samples{.selected = steps.kept.ids(), .columns = features};
  if (!samples.selected.empty()) samples.columns = {0, samples.selected.size()};

  const StepRunner run{*rows, std::move(steps), workspace};
  std::vector<Buffer<std::uint64_t>> in_slots(workspace.lanes());
  DroppedRows dropped{workspace};
  samples.store = rewrite_rows(
      *rows, workspace, workspace.free() / 2,
      [&](std::size_t slot, RowList& list, bool partial) { run(list, partial, in_slots[slot]); },
      [&](std::size_t slot) { dropped.add(in_slots[slot]); });
  samples.dropped = dropped.all();
  return samples;
}

}  // namespace weir
