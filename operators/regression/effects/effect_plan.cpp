#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/distinct_count.hpp>
#include <weir/operators/regression/effects/effect_plan.hpp>

namespace weir {
namespace {

// Six standard errors of the count.
constexpr double count_margin = 1 + 6 * DistinctCount::relative_error;
constexpr double most_ids_per_group = 2;
// The groups of a bucket, and then its rows, should stay in the cache.
constexpr std::size_t usual_groups_in_bucket = 4096;
constexpr std::size_t usual_rows_in_bucket = 32768;
constexpr std::size_t most_effect_buckets = 4096;
constexpr std::size_t rows_in_usual_piece = 256;
constexpr std::size_t rows_in_least_piece = 32;
constexpr std::size_t most_slab_bytes = 4_MiB;
constexpr std::size_t most_waiting_bytes_of_lane = 8_MiB;
constexpr Index most_columns_in_iteration = 8;
// Each lane sums into levels of its own, which must not cost more than its share of the rows.
constexpr std::size_t least_rows_per_level_and_lane = 16;
constexpr std::size_t least_rows_in_lane = 16384;
constexpr std::size_t most_levels_in_all = std::size_t{1} << 31U;

struct KeySurvey {
  void add(std::span<const double> keys) {
    lowest = std::min(lowest, as_vector(keys).minCoeff());
    highest = std::max(highest, as_vector(keys).maxCoeff());
    for (const double key : keys) fractions += std::nearbyint(key) == key ? 0 : 1;
    for (const double key : keys) distinct.add(mix(key_bits(key) + 1));
  }

  void add(const KeySurvey& other) {
    distinct.merge(other.distinct.ranks());
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    fractions += other.fractions;
  }

  DistinctCount distinct;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
  std::uint64_t fractions = 0;
};

std::vector<EffectCensus> take_census(const KeptRows& kept, std::size_t effects,
                                      std::size_t lanes) {
  std::vector surveys(lanes, std::vector<KeySurvey>(effects));
  parallel_for(lanes, [&](std::size_t lane) {
    Eigen::RowVectorXd keys;
    kept.each_block_of(lane, lanes, [&](const Block& block) {
      keys.resize(TableBlock{block}.rows());
      for (std::size_t effect = 0; effect < effects; ++effect) {
        TableBlock{block}.decode(to_index(effect), 0, keys);
        run_widest([&] { surveys[lane][effect].add({keys.data(), to_size(keys.size())}); });
      }
    });
  });
  std::vector<EffectCensus> census;
  for (std::size_t effect = 0; effect < effects; ++effect) {
    KeySurvey all;
    for (const auto& lane : surveys) all.add(lane[effect]);
    const double groups = all.distinct.estimate();
    const double ids = all.highest - all.lowest + 1;
    if (all.fractions == 0 && ids <= most_ids_per_group * groups) {
      census.push_back({effect, static_cast<std::size_t>(ids), all.lowest});
    } else {
      census.push_back({effect, static_cast<std::size_t>(count_margin * groups) + 1});
    }
  }
  std::ranges::stable_sort(census, std::greater{}, &EffectCensus::most_groups);
  return census;
}

std::size_t levels_in(const EffectPlan& plan) {
  std::size_t levels = 0;
  for (const EffectCensus& effect : std::span{plan.effects}.subspan(1))
    levels += effect.most_groups;
  return levels;
}

/// The most that any step takes: numbering the levels, summing the right side, or iterating.
std::size_t bytes_of_plan(const EffectPlan& plan, std::uint64_t rows) {
  const std::size_t lanes = plan.buckets.lanes;
  const std::size_t row = to_size(plan.stride) * sizeof(double);
  const std::size_t of_level = std::max(
      {lanes * KeyIndex::bytes_per_key + 16, sizeof(double) + lanes * row,
       sizeof(double) + row + (3 + lanes) * to_size(plan.columns_in_iteration) * sizeof(double)});
  const std::size_t groups = 2 * plan.effects.front().most_groups / plan.buckets.buckets;
  const std::size_t of_bucket =
      groups * (2 * row + KeyIndex::bytes_per_key) +
      to_size(plan.slab_rows) * (row + to_size(plan.buckets.width) * sizeof(double)) +
      4 * row * to_size(plan.stride);
  const std::size_t pieces = rows / to_size(plan.buckets.piece_rows) + lanes * plan.buckets.buckets;
  return levels_in(plan) * of_level + lanes * std::max(of_bucket, plan.buckets.lane_bytes()) +
         3 * pieces * sizeof(KeyBuckets::Piece);
}

/// Sizes the buffers of a lane to about that many bytes.
void size_lanes(EffectPlan& plan, std::uint64_t rows, std::size_t lanes, std::size_t lane_bytes) {
  KeyBuckets::Shape& shape = plan.buckets;
  shape.lanes = lanes;
  const std::size_t stored_row = to_size(shape.width) * sizeof(double);
  const std::size_t row = to_size(plan.stride) * sizeof(double);
  plan.slab_rows = to_index(std::max(std::min(lane_bytes / 2, most_slab_bytes) / (row + stored_row),
                                     rows_in_least_piece));
  const std::size_t groups = plan.effects.front().most_groups;
  const std::size_t least = 4 * groups * (2 * row + KeyIndex::bytes_per_key) / lane_bytes + 1;
  const std::size_t wanted =
      std::max<std::size_t>(groups / usual_groups_in_bucket,
                            rows / std::min(usual_rows_in_bucket, to_size(plan.slab_rows) / 4 * 3));
  const std::size_t waiting = std::min(lane_bytes, most_waiting_bytes_of_lane) / stored_row;
  // Pieces that are too short would cost more than the cache saves, or than their list may take.
  const std::size_t piece_rows = std::max<std::size_t>(
      rows_in_usual_piece, 4 * rows * sizeof(KeyBuckets::Piece) / (lanes * lane_bytes));
  shape.buckets = std::min(std::max({std::min(wanted, waiting / piece_rows), least, lanes}),
                           most_effect_buckets);
  shape.piece_rows =
      to_index(std::clamp<std::size_t>(std::min<std::size_t>(waiting / shape.buckets, rows),
                                       rows_in_least_piece, to_size(plan.slab_rows)));
  plan.bytes = bytes_of_plan(plan, rows);
}

}  // namespace

EffectPlan::EffectPlan(const RegressionState& state, Index columns, const Workspace& workspace)
    : effects{take_census(state.kept.value(), state.spec.effects, workspace.lanes())},
      buckets{.width = state.kept_layout().first_slot() + to_index(state.design.dense),
              .key = to_index(effects.front().effect)},
      stride{(columns + columns_in_pack - 1) / columns_in_pack * columns_in_pack},
      slab_rows{},
      columns_in_iteration{most_columns_in_iteration} {
  const std::uint64_t rows = state.kept.value().rows();
  const std::size_t levels = levels_in(*this);
  if (levels >= most_levels_in_all)
    throw InputError{"the effects beside the largest can have 2^31 groups in all"};
  const std::size_t useful =
      rows / std::max(least_rows_in_lane, least_rows_per_level_and_lane * levels);
  std::size_t lanes = workspace.with_lanes(std::max<std::size_t>(useful, 2)).lanes();
  // Half of the memory is for the numbers of the rows, unless two lanes need it.
  const std::size_t free = workspace.free();
  const auto fits = [&] {
    size_lanes(*this, rows, lanes, std::max<std::size_t>(free / 4 / lanes, 1_MiB));
    return bytes <= (lanes > 2 ? free / 2 : free);
  };
  while (!fits() && (lanes > 1 || columns_in_iteration > 1)) {
    if (lanes > 2 || columns_in_iteration == 1) {
      lanes /= 2;
    } else {
      columns_in_iteration /= 2;
    }
  }
  if (bytes > free) {
    // A larger budget has larger buffers too.
    state.require_workspace(workspace, 2 * bytes,
                            fmt::format("absorbing effects of about {} and {} groups",
                                        effects.front().most_groups, levels));
  }
  if (levels > 0) graph_bytes = (free - bytes) / 3;
  bytes += graph_bytes;
}

}  // namespace weir
