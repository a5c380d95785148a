#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/rows/linear_scores.hpp>

namespace weir {

Operator predictor(const RegressionSketch& sketch, const Fit& fit,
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
  if (design.kind != Design::Kind::growing && options.features.empty()) {
    const std::array others{design.slots[Design::target].name, options.weights, options.cluster};
    scores.most_unnamed_columns =
        design.features.size() + to_size(std::ranges::count_if(others, [](const std::string& name) {
          return position_in_name(name).has_value();
        }));
  }
  scores.constants.front() += design.slots[Design::target].shift;
  for (const Design::Feature& feature : design.features) {
    LinearScores::Term& term = scores.terms.emplace_back(LinearScores::Term{feature.name});
    for (const auto& [level, slot] : feature.levels) term.levels[level] = weights_of(slot);
    if (feature.categorical) continue;
    term.centre = design.slots[feature.slot].shift;
    term.weights = weights_of(feature.slot);
  }
  return score_rows(std::move(scores));
}

Demand prediction_demand(const RegressionSketch& sketch) {
  Demand demand{.records = Records::rows,
                .known_columns = sketch.state().design.columns(),
                .every_row = true,
                .labels = false};
  for (std::size_t at = 0; at + 1 < demand.known_columns.size(); ++at)
    demand.columns.push_back(demand.known_columns[at].name);
  return demand;
}

}  // namespace weir
