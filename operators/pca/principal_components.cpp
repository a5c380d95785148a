#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/eigen/verdicts/estimate.hpp>
#include <weir/operators/pca/pca_state.hpp>

namespace weir {
namespace {

/// The least budget that holds the rows themselves or their covariance.
std::size_t exact_memory(const PcaState& state, std::size_t count) {
  const std::size_t features =
      state.columns.empty()
          ? static_cast<std::size_t>(count_margin * static_cast<double>(state.stage->features()))
          : state.columns.size();
  const std::size_t declared = state.options.features.empty() ? state.numbering.width : 0;
  const std::size_t solver_bytes =
      features * to_size(lanczos_vectors(to_index(count))) * sizeof(double);
  return MemoryPlan::least_budget([&](const MemoryPlan& plan) {
    const bool tried =
        plan.budget <= state.plan.budget && state.options.method != EigenMethod::sketch;
    return !tried && solver_bytes <= plan.workspace &&
           (rows_fit(plan, state.rows + state.entries, features) ||
            std::max(features, declared) <= most_covariance_features(plan));
  });
}

/// A feature of sparse rows that never has a value is a component without variance.
void add_unseen_features(const PcaState& state, const PairOptions& options, Verdicts& verdicts) {
  const KeyIndex* const seen = state.stage->exact_features();
  if (seen == nullptr || verdicts.noise_floor > 0) return;
  Pairs zeros;
  const auto consider = [&](std::uint64_t key) {
    if (zeros.size() < options.count && seen->find(key) == KeyIndex::absent)
      zeros.push_back({.status = Status::exact, .captured = 1, .ids = {key}, .weights = {1}});
  };
  const Numbering& numbering = state.numbering;
  if (!state.columns.empty()) {
    for (const std::string& name : state.columns) consider(state.key_of(name));
  } else if (!state.options.features.empty()) {
    for (const std::string& name : state.options.features)
      consider(state.keys.key(numbering.id_of(name)));
  } else {
    const std::uint64_t last =
        numbering.width > 0 ? numbering.first_id + numbering.width - 1 : numbering.largest_id;
    for (std::uint64_t id = numbering.first_id; id <= last && zeros.size() < options.count; ++id)
      consider(state.keys.key(id));
  }
  Pairs& pairs = verdicts.pairs;
  pairs.insert(options.which == Which::smallest ? pairs.begin() : pairs.end(), zeros.begin(),
               zeros.end());
  pairs.resize(std::min(pairs.size(), options.count));
  number_pairs(pairs);
}

/// Turns keys into ids and names, and collects the functions that score new rows.
void describe(const PcaState& state, const StageAnswer& answer, double count, Components& result) {
  std::unordered_map<std::uint64_t, std::size_t> positions;
  for (std::size_t at = 0; at < state.columns.size(); ++at)
    positions[state.key_of(state.columns[at])] = at;
  LinearScores& scores = result.scores;
  std::unordered_map<std::uint64_t, std::size_t> terms;
  for (std::size_t number = 0; number < result.pairs.size(); ++number) {
    Eigenpair& pair = result.pairs[number];
    if (pair.status == Status::unresolved) continue;
    scores.names.push_back(fmt::format("pc{}", number + 1));
    for (std::size_t at = 0; at < pair.ids.size(); ++at) {
      const std::uint64_t key = pair.ids[at];
      const bool table = !state.columns.empty();
      Snapshot::expect(!table || positions.contains(key), "columns");
      const std::uint64_t id = pair.ids[at] = table ? positions.at(key) : state.keys.id(key);
      pair.indices.push_back(table ? state.columns[id] : std::to_string(id));
      const KeyIndex* const seen = state.stage->exact_features();
      const bool has_values = seen == nullptr || seen->find(key) != KeyIndex::absent;
      if (terms.try_emplace(key, scores.terms.size()).second) {
        const auto shift = state.shifts.find(key);
        const double mean = (shift == state.shifts.end() ? 0 : shift->second) +
                            (has_values ? answer.sum(key) / count : 0);
        scores.terms.push_back({pair.indices.back(), state.options.center ? mean : 0});
      }
      std::vector<double>& weights = scores.terms[terms[key]].weights;
      weights.resize(scores.names.size());
      weights.back() = pair.weights[at] / (has_values ? answer.spread(key) : 1);
    }
  }
  scores.constants.resize(scores.names.size());
  for (LinearScores::Term& term : scores.terms) term.weights.resize(scores.names.size());
}

}  // namespace

Components principal_components(const PcaSketch& sketch, const PairOptions& chosen) {
  check_options(chosen);
  const PcaState& state = sketch.state();
  Components result;
  result.method = state.stage && state.stage->kind() == Stage::Kind::sketch ? "sketch" : "exact";
  result.entries = state.entries;
  result.order = state.columns.empty() ? state.numbering.width : state.columns.size();
  if (state.columns.empty() && result.order > 0) result.first_id = state.numbering.first_id;
  result.scores.numbering = state.numbering;
  result.scores.preprocessing = state.options.preprocessing;
  result.rows = state.rows;
  result.dropped_rows = state.dropped_rows;
  result.ignored_columns = state.ignored_columns;
  const double count = static_cast<double>(state.rows) - state.faded_rows;
  if (!state.stage || count <= 1) {
    const std::string cause =
        state.rows > 1
            ? "the rows have no weight left"
            : fmt::format("a covariance needs two usable rows, and there are {}", state.rows);
    if (!chosen.partial) throw InputError{cause};
    if (state.rows + state.dropped_rows > 0) result.note = "there are no components yet: " + cause;
    return result;
  }
  PairOptions options = chosen;
  if (options.workspace == 0) options.workspace = state.plan.workspace;
  if (result.order > 0) options.count = std::min<std::uint64_t>(options.count, result.order);
  if (options.whole_vectors) options.sparsity = all_coordinates;
  StageAnswer answer = state.stage->solve(count, {state.shifts, state.roundings}, options);
  add_unseen_features(state, options, answer.verdicts);
  hold_to_tolerance(answer.verdicts, options);
  result.pairs = std::move(answer.verdicts.pairs);
  mark_repeats(result.pairs);
  result.total_variance = answer.total_variance;
  result.noise_floor = answer.verdicts.noise_floor;
  result.sketch_rows = answer.sketch_rows;
  describe(state, answer, count, result);
  if (result.sketch_rows > 0 && result.lacks_ranks()) {
    const std::size_t memory = exact_memory(state, options.count);
    advise(result, {memory}, state.options.method == EigenMethod::sketch ? 0 : memory);
  }
  if (options.whole_vectors) gather_vectors(result, chosen.sparsity);
  if (!result.vectors || state.columns.empty()) return result;
  const auto each_column = [columns = state.columns](const WholeVectors::TakeName& take) {
    for (std::size_t at = 0; at < columns.size(); ++at) take(at, columns[at]);
  };
  result.vectors = std::make_shared<WholeVectors>(result.vectors->with_names(each_column));
  return result;
}

}  // namespace weir
