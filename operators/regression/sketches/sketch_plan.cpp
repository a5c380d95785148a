#include <algorithm>
#include <bit>
#include <cmath>

#include <weir/operators/regression/sketches/sketch_plan.hpp>

namespace weir {
namespace {

// Room for levels that are yet to be seen, for each text column.
constexpr std::size_t multilevel_slots_per_factor = 8;
constexpr std::size_t slots_per_factor = 32;
constexpr std::size_t least_growing_slots = 256;
// The excess loss is about d / rows, so more rows than these are not worth their time.
constexpr std::size_t gaussian_rows_per_slot = 64;
constexpr std::size_t sparse_rows_per_slot = 100;
constexpr std::size_t least_useful_rows = 32768;
constexpr std::size_t solver_bytes_per_cell = 44;

constexpr std::size_t usual_partitions = 8;
constexpr double samples_on_level_0 = 256;

// Nₗ ∝ √(Vₗ / Cₗ). Costs double with each level, and variances fall fourfold with antithetic pairs
// and twofold without. One pass cannot wait to measure them.
std::size_t samples_on(std::size_t level, const RegressionOptions& options) {
  if (options.samples > 0) return options.samples;
  const double rate = options.antithetic ? 1.5 : 1;
  return std::max<std::size_t>(
      2,
      static_cast<std::size_t>(samples_on_level_0 * std::exp2(-rate * static_cast<double>(level))));
}

}  // namespace

// The Gram matrix, a copy, its factor in two precisions, and the factor's inverse.
std::size_t solver_bytes(std::size_t slots) {
  return solver_bytes_per_cell * slots * slots + 8_MiB;
}

SketchSizes choose_sizes(const RegressionOptions& options, const Design& design, bool intercept) {
  const bool growing = design.kind == Design::Kind::growing || design.factors() > 0;
  if (options.method == RegressionMethod::multilevel) {
    // Levels that are yet to be seen need room too, or level 0 would have too few rows.
    const std::size_t columns =
        design.dense - (intercept ? 1 : 2) + multilevel_slots_per_factor * design.factors();
    return {1, options.sketch_rows > 0 ? options.sketch_rows
                                       : std::max<std::size_t>(2 * columns, columns + 4)};
  }
  // A round guess at the final width gives shards of one data set the same sizes.
  const std::size_t slots =
      growing ? std::bit_ceil(std::max<std::size_t>(
                    design.dense + slots_per_factor * design.factors(), least_growing_slots))
              : design.slots.size();
  const MemoryPlan plan{options.memory};
  const std::size_t bytes =
      std::min(plan.state, plan.working - std::min(plan.working, solver_bytes(slots))) /
      (options.fits_in_budget * (options.refine ? 2 : 1));
  const std::size_t useful =
      options.gaussian ? gaussian_rows_per_slot * design.slots.size()
                       : std::max<std::size_t>(sparse_rows_per_slot * slots, least_useful_rows);
  const std::size_t rows = std::max(std::min(bytes / sizeof(double) / slots, useful), 2 * slots);
  SketchSizes sizes{options.partitions, options.sketch_rows};
  if (sizes.partitions == 0)
    sizes.partitions = std::clamp<std::size_t>(rows / (sizes.rows > 0 ? sizes.rows : 4 * slots), 1,
                                               usual_partitions);
  if (sizes.rows == 0)
    sizes.rows = std::max(rows / sizes.partitions,
                          options.method == RegressionMethod::stacked ? 1 : 2 * slots);
  return sizes;
}

SketchPlan::Stack SketchPlan::Sample::whole() const {
  Stack both = first;
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

SketchPlan::SketchPlan(const RegressionOptions& options, SketchSizes sizes) {
  if (options.method != RegressionMethod::multilevel) {
    rows.assign(sizes.partitions, sizes.rows);
    return;
  }
  const auto fresh = [&](std::size_t level) {
    rows.push_back(sizes.rows << level);
    return Stack{rows.size() - 1};
  };
  levels.resize(options.levels + 1);
  for (std::size_t level = 0; level <= options.levels; ++level) {
    std::size_t reused = 0;
    const auto half = [&] {
      return options.reuse && reused < levels[level - 1].size()
                 ? levels[level - 1][reused++].whole()
                 : fresh(level - 1);
    };
    for (std::size_t sample = 0; sample < samples_on(level, options); ++sample) {
      levels[level].push_back(level == 0 ? Sample{fresh(0), {}} : Sample{half(), half()});
    }
  }
}

}  // namespace weir
