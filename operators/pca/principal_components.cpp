#include <algorithm>
#include <cmath>

#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/eigen/verdicts/estimate.hpp>
#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/pca/kept_axes.hpp>
#include <weir/operators/pca/solved_axes.hpp>

namespace weir {
namespace {

// A column and a double as they came, and once more transformed.
constexpr std::uint64_t bytes_per_kept_value = 12;
constexpr std::uint64_t copies_of_values = 3;
constexpr std::uint64_t bytes_per_solved_feature = 200;

/// What it takes to keep the rows, or to hold their covariance.
ExactNeeds exact_needs(const PcaState& state, std::size_t count) {
  const std::size_t features =
      state.columns.empty()
          ? static_cast<std::size_t>(count_margin * static_cast<double>(state.stage->features()))
          : state.columns.size();
  const std::size_t declared = state.options.features.empty() ? state.numbering.width : 0;
  const std::uint64_t values = (state.rows + state.entries) * bytes_per_kept_value;
  const std::uint64_t vectors =
      features *
      (to_size(generous_basis(to_index(count))) * sizeof(double) + bytes_per_solved_feature);
  const auto suffices = [&](const MemoryPlan& plan) {
    const bool tried =
        plan.budget <= state.plan.budget && state.options.method != EigenMethod::sketch;
    const bool rows_fit = values + 2_MiB <= PcaState::store_bytes(plan) &&
                          (copies_of_values + 1) * values + vectors <= plan.working;
    return !tried && (rows_fit || std::max(features, declared) <= most_covariance_features(plan));
  };
  return {MemoryPlan::least_budget(suffices), (copies_of_values + 1) * values + vectors};
}

void list_features(const PcaState& state, const Axes& axes,
                   std::vector<WholeVectors::Column> columns, const PairOptions& options,
                   std::size_t memory, Eigenpairs& result) {
  WholeVectors::Parts parts{.ids = axes.ids,
                            .columns = std::move(columns),
                            .first_id = result.first_id,
                            .order = result.order,
                            .memory = memory};
  const std::vector<std::string>& names =
      state.columns.empty() ? state.feature_names : state.columns;
  if (!names.empty()) parts.each_name = names_from(result.first_id, names);
  list_coordinates(std::move(parts), options, result);
}

std::shared_ptr<const WholeVectors> scores_of(const SolvedAxes& solved, std::size_t count) {
  const SampleStore& kept = solved.state().kept.value();
  const Workspace& workspace = solved.workspace();
  const IdRange samples = scored_samples(kept);
  WholeVectors::Parts parts{.keeps_signs = true};
  Chunk none;
  for (const WholeVectors::Column& direction : std::span{solved.directions}.first(count)) {
    if (direction.unit && none.size() == 0)
      fill(none = make_vector(workspace, length_of<std::uint64_t>(solved.axes.ids)), 0);
    const Chunk& along = direction.unit ? none : direction.values;
    const bool resolved = direction.unit || along.size() > 0;
    parts.columns.push_back({resolved ? solved.axes.scores(along) : Chunk{}});
  }
  parts.ids = consecutive_ids(workspace, samples.first, samples.size);
  parts.memory = workspace.free() / 2;
  lend_names(kept.entries(), parts);
  return std::make_shared<const WholeVectors>(std::move(parts));
}

/// Of samples from all over the data if they are kept, and otherwise of the first.
std::vector<std::array<double, 2>> preview_of(const SolvedAxes& solved, const PcaState& state,
                                              const Components& result, std::size_t bytes) {
  const auto is_resolved = [&](std::size_t at) {
    return at < result.pairs.size() && result.pairs[at].status != Status::unresolved;
  };
  if (!is_resolved(0) || !is_resolved(1)) return {};
  if (solved.axes.scores) return first_two(*(result.scores ? result.scores : scores_of(solved, 2)));
  if (!state.first_rows) return {};
  Batch rows = *state.first_rows;
  projection_onto(solved, bytes).step(rows);
  const std::size_t width = rows.schema->columns.size();
  std::vector<std::array<double, 2>> points;
  for (std::size_t at = width - result.pairs.size(); at < rows.values.size(); at += width)
    points.push_back({rows.values[at], rows.values[at + 1]});
  return points;
}

}  // namespace

Components principal_components(const PcaSketch& sketch, const PairOptions& chosen) {
  const PcaState& state = sketch.state();
  const PairOptions options = settled_options(state, chosen);
  Components result;
  result.method = state.stage && state.stage->kind() == Stage::Kind::sketch ? "sketch" : "exact";
  result.entries = state.entries;
  result.order = state.columns.empty() ? state.numbering.width : state.columns.size();
  if (state.columns.empty() && result.order > 0) result.first_id = state.numbering.first_id;
  result.numbering = state.numbering;
  result.rows = state.rows;
  result.dropped_rows = state.dropped_rows;
  result.ignored_columns = state.ignored_columns;
  try {
    require_two_rows(state.rows);
    if (static_cast<double>(state.rows) - state.faded_rows <= 1)
      throw InputError{"the rows have no weight left"};
  } catch (const InputError& error) {
    if (!options.partial) throw;
    result.note = std::string{"there are no components yet: "} + error.what();
    return result;
  }

  const SolvedAxes solved{state, options, result};
  const Axes& axes = solved.axes;
  result.method = axes.sketch_rows > 0 ? "sketch" : "exact";
  result.pairs = axes.verdicts.pairs;
  result.total_variance = axes.total_variance;
  result.noise_floor = axes.verdicts.noise_floor;
  result.sketch_rows = axes.sketch_rows;
  result.interrupted = axes.interrupted;
  if (result.sketch_rows > 0 && result.lacks_ranks()) {
    const ExactNeeds needs = exact_needs(solved.state(), options.count);
    advise(result, needs, state.options.method == EigenMethod::sketch ? 0 : needs.memory);
  }
  const std::size_t memory = std::min(solved.workspace().free(), options.workspace) / 4;
  list_features(state, axes, axes.columns, options, memory, result);
  if (wants_sparse(options)) {
    PairOptions listing = options;
    listing.whole_vectors = false;
    result.sparse = {
        .order = result.order, .first_id = result.first_id, .pairs = solved.direction_pairs};
    list_features(state, axes, solved.directions, listing, memory, *result.sparse);
  }
  solved.workspace().on_lanes([&] {
    if (options.scores && axes.scores) result.scores = scores_of(solved, solved.directions.size());
    if (state.options.preview) result.preview = preview_of(solved, state, result, memory);
  });
  result.scratch_bytes = state.scratch ? state.scratch->peak() : 0;
  return result;
}

}  // namespace weir
