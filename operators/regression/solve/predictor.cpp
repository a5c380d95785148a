#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/estimate.hpp>
#include <weir/operators/regression/wide/wide_fit.hpp>
#include <weir/operators/rows/linear_scores.hpp>

namespace weir {
namespace {

/// The frame of new rows, which need neither the target nor weights nor clusters.
std::shared_ptr<const ModelFrame> frame_for_new_rows(const ModelSpec& spec) {
  const std::span effects = std::span{spec.groupings}.first(spec.effects);
  return std::make_shared<const ModelFrame>(
      spec.frame.value().formula(),
      ModelFrame::Extras{.target = false, .groupings = {effects.begin(), effects.end()}});
}

LinearScores scores_of(const RegressionSketch& sketch, const Fit& fit,
                       std::function<void()> not_estimable) {
  const Design& design = sketch.state().design;
  const std::vector<double>& coefficients = fit.slot_coefficients;
  if (coefficients.empty() || coefficients.size() != design.slots.size())
    throw OptionError{"the fit does not belong to this sketch as it is now"};
  const auto weights_of = [&](std::uint32_t slot) {
    std::vector<double> weights{coefficients[slot]};
    if (!fit.slot_condition.empty()) weights.push_back(fit.slot_condition[slot]);
    return weights;
  };
  LinearScores scores{.names = {"fitted"},
                      .constants = weights_of(Design::ones),
                      .numbering = design.numbering,
                      .on_undefined = std::move(not_estimable)};
  if (design.kind == Design::Kind::growing) {
    scores.needs_known_features = sketch.options().features.empty() && !fit.estimates_unseen;
  } else {
    scores.numbering = {.first_id = 0, .known = true, .width = design.features.size()};
  }
  // An array may also have the target and the weights, if those were among its columns.
  const RegressionOptions& options = sketch.options();
  if (design.kind != Design::Kind::growing && options.features.empty() && options.formula.empty()) {
    std::vector others = sketch.state().spec.group_columns();
    others.insert(others.end(), {design.slots[Design::target].name, options.weights});
    scores.most_unnamed_columns =
        design.features.size() + to_size(std::ranges::count_if(others, [](const std::string& name) {
          return position_in_name(name).has_value();
        }));
  }
  scores.constants.front() += design.slots[Design::target].shift;
  for (const Design::Feature& feature : design.features) {
    LinearScores::Term& term = scores.terms.emplace_back(LinearScores::Term{feature.name});
    for (const auto& [level, slot] : feature.levels) term.levels[level] = weights_of(slot);
    term.times = feature.multiplier();
    if (feature.categorical) continue;
    term.centre = design.slots[feature.slot].shift;
    term.weights = weights_of(feature.slot);
  }
  return scores;
}

Operator predict_with(const RegressionSketch& sketch, const Fit& fit, Operator effects,
                      std::function<void()> not_estimable) {
  const RegressionState& state = sketch.state();
  if (state.wide) return wide_predictor(state, fit, std::move(not_estimable));
  LinearScores scores = scores_of(sketch, fit, std::move(not_estimable));
  if (!state.spec.frame) return score_rows(std::move(scores));
  if (effects) {
    scores.terms.push_back(
        {ModelFrame::name_of_keys(state.spec.groupings.front().name), 0, {1, 0}});
    scores.terms.push_back({ModelFrame::spare_column, 0, {0, 1}});
  }
  return [frame = frame_for_new_rows(state.spec), effects = std::move(effects),
          score = score_rows(std::move(scores))](Batch& batch) {
    Batch terms;
    std::exception_ptr fault;
    for (bool done = false; !done;) {
      try {
        frame->apply(batch, terms);
        done = true;
      } catch (const RecordError& error) {
        batch.truncate(error.record());
        fault = std::current_exception();
      }
    }
    batch = std::move(terms);
    if (effects) effects(batch);
    score(batch);
    if (fault) std::rethrow_exception(fault);
  };
}

}  // namespace

Operator predictor(const RegressionSketch& sketch, const Fit& fit,
                   std::function<void()> not_estimable) {
  if (sketch.state().spec.effects > 0)
    throw OptionError{"a fit lacks its absorbed effects; predict with fitted_values()"};
  return predict_with(sketch, fit, {}, std::move(not_estimable));
}

Operator fitted_values(const RegressionSketch& sketch, const FitOptions& options,
                       std::function<void()> not_estimable) {
  Operator effects;
  const Fit fit = solve_fit(sketch, options, &effects);
  return predict_with(sketch, fit, std::move(effects), std::move(not_estimable));
}

Demand prediction_demand(const RegressionSketch& sketch) {
  Demand demand{.records = Records::rows,
                .known_columns = sketch.state().design.columns(),
                .every_row = true,
                .labels = false};
  if (sketch.state().spec.frame) {
    const Demand of_terms = frame_for_new_rows(sketch.state().spec)->demand();
    demand.columns = of_terms.columns;
    demand.ids = of_terms.ids;
    demand.valued_ids = of_terms.valued_ids;
    demand.reads_spellings = true;
    demand.mentions = of_terms.mentions;
    return demand;
  }
  for (std::size_t at = 0; at + 1 < demand.known_columns.size(); ++at)
    demand.columns.push_back(demand.known_columns[at].name);
  return demand;
}

}  // namespace weir
