#include <algorithm>
#include <limits>
#include <mutex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/pca/solved_axes.hpp>
#include <weir/operators/rows/linear_scores.hpp>

namespace weir {
namespace {

constexpr double no_score = std::numeric_limits<double>::quiet_NaN();
// Its term, and what the reader and the binding hold of it.
constexpr std::size_t bytes_per_column = 320;

/// The features that some direction has, with their weights. A sample's score is the constant
/// plus Σ weight · Scaling::before_offset(value).
struct Loadings {
  std::vector<std::uint64_t> ids;  ///< Rising.
  std::vector<Scaling> scalings;
  Matrix weights;  ///< A column for each id.
  Vector constants;
  double clip;
};

Preprocessing steps_of(const PcaState& state) {
  return state.columns.empty() ? state.options.preprocessing : state.table_steps();
}

Loadings loadings_of(const SolvedAxes& solved, std::size_t bytes) {
  const Axes& axes = solved.axes;
  const std::vector<WholeVectors::Column>& directions = solved.directions;
  std::vector<bool> used(length_of<std::uint64_t>(axes.ids));
  Loadings own{.clip =
                   solved.state().options.clip.value_or(std::numeric_limits<double>::infinity())};
  for (const WholeVectors::Column& direction : directions) {
    if (direction.unit) own.ids.push_back(*direction.unit);
    read_stretches(direction.values, [&](std::size_t first, std::span<const double> values) {
      for (std::size_t at = 0; at < values.size(); ++at)
        used[first + at] = used[first + at] || values[at] != 0;
    });
  }
  // A row's total is then over the features that have a term.
  const bool from_table = !solved.state().columns.empty();
  if (steps_of(solved.state()).totals_of_features) used.assign(used.size(), true);
  const std::size_t count = own.ids.size() + to_size(std::ranges::count(used, true));
  const std::size_t weight_bytes = directions.size() * sizeof(double);
  const std::size_t term_bytes = from_table ? bytes_per_column + 2 * weight_bytes : 0;
  const std::size_t needed =
      count * (sizeof(std::uint64_t) + sizeof(Scaling) + weight_bytes + term_bytes);
  if (needed > bytes) {
    throw BudgetError{
        fmt::format("the whole components take {}; use `memory={}`, or sparse ones with `sparsity`",
                    format_bytes(needed),
                    format_bytes(solved.state().plan.budget_for(&MemoryPlan::state,
                                                                static_cast<double>(needed))))};
  }
  own.ids.reserve(count);
  read_stretches<std::uint64_t>(axes.ids,
                                [&](std::size_t first, std::span<const std::uint64_t> ids) {
                                  for (std::size_t at = 0; at < ids.size(); ++at) {
                                    if (used[first + at]) own.ids.push_back(ids[at]);
                                  }
                                });
  std::ranges::sort(own.ids);
  const auto place_of = [&](std::uint64_t id) {
    return std::ranges::lower_bound(own.ids, id) - own.ids.begin();
  };

  own.scalings.resize(count);
  own.weights.setZero(std::ssize(directions), to_index(count));
  own.constants.setZero(std::ssize(directions));
  const Resolution resolution = solved.state().resolution();
  Buffer<double> buffer;
  Buffer<Scaling> scaling_buffer;
  read_stretches<std::uint64_t>(
      axes.ids, [&](std::size_t first, std::span<const std::uint64_t> ids) {
        const std::span scalings = axes.scalings.view(first, ids.size(), scaling_buffer);
        std::vector<Index> places(ids.size());
        for (std::size_t at = 0; at < ids.size(); ++at) {
          if (!used[first + at]) continue;
          Scaling& scaling = own.scalings[to_size(places[at] = place_of(ids[at]))] = scalings[at];
          scaling.centre += resolution.shift(ids[at]);
        }
        for (Index number = 0; number < own.weights.rows(); ++number) {
          const Chunk& direction = directions[to_size(number)].values;
          if (direction.size() == 0) continue;
          const std::span values = direction.view(first, ids.size(), buffer);
          for (std::size_t at = 0; at < ids.size(); ++at) {
            if (used[first + at]) own.weights(number, places[at]) = values[at];
            own.constants(number) -= values[at] * scalings[at].offset;
          }
        }
      });
  for (Index number = 0; number < own.weights.rows(); ++number) {
    const WholeVectors::Column& direction = directions[to_size(number)];
    if (direction.unit) own.weights(number, place_of(*direction.unit)) = 1;
    if (!direction.unit && direction.values.size() == 0) own.constants(number) = no_score;
  }
  return own;
}

/// Sparse rows go straight to the loadings, which may be very many. Tables find their columns by
/// name.
class Projection {
 public:
  Projection(const PcaState& state, Loadings loadings, const std::vector<std::string>& names)
      : loadings_{std::move(loadings)},
        table_{names},
        model_{.names = names, .numbering = state.numbering, .preprocessing = steps_of(state)},
        from_table_{!state.columns.empty()},
        feature_names_{from_table_ ? state.columns : state.feature_names},
        totalled_columns_{state.totalled_columns},
        first_id_{state.feature_ids().first},
        steps_{from_table_ ? SampleSteps{} : state.sample_steps()},
        of_zeros_{loadings_.constants} {
    if (state.options.features.empty() && state.ignored_columns.empty())
      model_.most_unnamed_columns = from_table_ ? state.columns.size() : state.numbering.width;
    for (Index at = 0; at < loadings_.weights.cols(); ++at)
      of_zeros_ += loadings_.weights.col(at) *
                   loadings_.scalings[to_size(at)].before_offset(0, loadings_.clip);
  }

  void apply(Batch& batch) {
    if (from_table_ || batch.schema->layout != Layout::sparse_rows) {
      require_same_totals(totalled_columns_, numeric_columns(*batch.schema));
      std::call_once(once_, [&] { by_name_ = score_rows(with_terms()); });
      by_name_(batch);
      return;
    }
    try {
      const Matrix sums = sums_of(batch);
      table_.replace_rows(batch,
                          [&](std::size_t record) { return sums.col(to_index(record)).data(); });
    } catch (const RecordError& error) {
      batch.truncate(error.record());
      apply(batch);
      throw;
    }
  }

 private:
  [[nodiscard]] LinearScores with_terms() const {
    LinearScores scores = model_;
    scores.constants.assign(loadings_.constants.begin(), loadings_.constants.end());
    scores.terms.reserve(loadings_.ids.size());
    for (std::size_t at = 0; at < loadings_.ids.size(); ++at) {
      const std::uint64_t id = loadings_.ids[at];
      const Scaling& scaling = loadings_.scalings[at];
      const Vector weights = scaling.factor * loadings_.weights.col(to_index(at));
      scores.terms.push_back(
          {feature_names_.empty() ? std::to_string(id) : feature_names_.at(id - first_id_),
           scaling.centre,
           {weights.begin(), weights.end()},
           {},
           loadings_.clip / scaling.factor});
    }
    return scores;
  }

  [[nodiscard]] Matrix sums_of(const Batch& batch) {
    std::shared_ptr<const FeatureBinding> binding = binding_.for_rows(*batch.schema);
    if (!binding) {
      Numbering numbering = model_.numbering;
      std::vector<std::string> names = feature_names_;
      binding_.set(binding =
                       std::make_shared<const FeatureBinding>(batch.schema, numbering, names));
    }
    RowList rows = numbered_rows(batch, *binding);
    Buffer<std::uint64_t> dropped;
    steps_.apply(rows, dropped);
    Matrix sums = of_zeros_.replicate(1, to_index(batch.records()));
    for (const std::uint64_t record : dropped) sums.col(to_index(record)).setConstant(no_score);
    const std::vector<std::uint64_t>& ids = loadings_.ids;
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      auto place = ids.begin();
      for (std::size_t at = rows.begin_of(row); at < rows.ends[row]; ++at) {
        place = std::lower_bound(place, ids.end(), rows.columns[at]);
        if (place == ids.end() || *place != rows.columns[at]) continue;
        const Scaling& scaling = loadings_.scalings[to_size(place - ids.begin())];
        const double value = scaling.before_offset(rows.values[at], loadings_.clip) -
                             scaling.before_offset(0, loadings_.clip);
        sums.col(to_index(rows.ids[row])) += value * loadings_.weights.col(place - ids.begin());
      }
    }
    return sums;
  }

  Loadings loadings_;
  ScoreTable table_;
  LinearScores model_;  // Without its terms.
  bool from_table_;
  std::vector<std::string> feature_names_;
  std::size_t totalled_columns_;
  std::uint64_t first_id_;
  SampleSteps steps_;
  Vector of_zeros_;  // The scores of a row without entries.
  Published<FeatureBinding> binding_;
  std::once_flag once_;
  Operator by_name_;
};

}  // namespace

Scoring projection_onto(const SolvedAxes& solved, std::size_t bytes) {
  std::vector<std::string> names;
  std::vector<std::string> unresolved;
  for (const Eigenpair& pair : solved.direction_pairs) {
    names.push_back(fmt::format("pc{}", names.size() + 1));
    if (pair.status == Status::unresolved) unresolved.push_back(names.back());
  }
  if (unresolved.size() == names.size()) throw InputError{"no component is resolved"};
  const auto own = std::make_shared<Projection>(solved.state(), loadings_of(solved, bytes), names);
  Scoring scoring{.step = [own](Batch& batch) { own->apply(batch); }};
  if (!unresolved.empty())
    scoring.note = fmt::format("these components are unresolved, and have no scores: {}",
                               fmt::join(unresolved, ", "));
  return scoring;
}

Scoring projection(const PcaSketch& sketch, const PairOptions& chosen) {
  const PcaState& state = sketch.state();
  PairOptions options = settled_options(state, chosen);
  options.whole_vectors = true;
  require_two_rows(state.rows);
  Components result;
  Scoring scoring = projection_onto(SolvedAxes{state, options, result}, state.plan.state);
  scoring.demand = sketch.demand();
  scoring.demand.every_row = true;
  scoring.demand.split_rows = false;
  return scoring;
}

}  // namespace weir
