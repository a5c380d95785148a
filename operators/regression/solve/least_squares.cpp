#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {
namespace {

namespace math = boost::math;
// An undefined figure stays undefined instead of throwing.
using Quiet =
    math::policies::policy<math::policies::domain_error<math::policies::ignore_error>,
                           math::policies::overflow_error<math::policies::ignore_error>,
                           math::policies::evaluation_error<math::policies::ignore_error>>;

void list_coefficients(Fit& fit, const Estimate& estimate, const Model& model) {
  const math::students_t_distribution<double, Quiet> student{estimate.test_freedom};
  // Ridge estimates are biased on purpose, so a t test of them would mislead.
  const bool testable = estimate.test_freedom > 0 && model.ridge == 0;
  if (estimate.test_freedom > 0) fit.critical_t = math::quantile(student, 0.975);
  for (const std::uint32_t slot : model.slots)
    fit.coefficients.push_back({model.design.slots[slot].name});
  for (Index at = 0; at < estimate.factor.rank(); ++at) {
    const Index column = estimate.factor.kept[to_size(at)];
    Coefficient& row = fit.coefficients[to_size(column)];
    row.estimate = model.intercept && column == 0 ? model.true_intercept(estimate.solution.beta)
                                                  : estimate.solution.beta(column);
    row.std_error = std::sqrt(estimate.variances(at));
    if (!testable) continue;
    row.t = row.estimate / row.std_error;
    if (!std::isnan(row.t))
      row.p = std::isinf(row.t) ? 0 : 2 * math::cdf(math::complement(student, std::abs(row.t)));
  }
  fit.estimates_unseen = model.ridge > 0;
  // The fitted value is the target less the residual.
  for (const DoubleDouble weight : model.residual_weights(estimate.solution.beta))
    fit.slot_coefficients.push_back(-weight.value());
  fit.slot_coefficients[Design::target] = 0;
  if (estimate.solution.null_direction.size() == 0) return;
  std::vector<DoubleDouble> condition = model.residual_weights(estimate.solution.null_direction);
  condition[Design::target] = 0;
  condition[Design::ones] += -model.offset(Design::target);
  for (const DoubleDouble weight : condition) fit.slot_condition.push_back(weight.value());
}

void summarise(Fit& fit, const Estimate& estimate, const Model& model) {
  const double constant = model.intercept ? 1 : 0;
  const double slopes = static_cast<double>(estimate.factor.rank()) - constant;
  const double freedom = estimate.residual_freedom;
  fit.rank = to_size(estimate.factor.rank());
  fit.rss = estimate.solution.rss;
  fit.degrees_of_freedom = freedom;
  fit.test_degrees_of_freedom = estimate.test_freedom;
  fit.centred_r2 = model.intercept;
  fit.residual_std_error = std::sqrt(estimate.noise_variance);
  fit.condition_number = estimate.factor.condition_number(model.intercept ? 1 : 0);
  if (!(estimate.total_squares > 0)) return;
  fit.r2 = 1 - fit.rss / estimate.total_squares;
  if (!(freedom > 0)) return;
  fit.adjusted_r2 = 1 - (1 - fit.r2) * (freedom + slopes) / freedom;
  if (slopes == 0 || model.ridge > 0 || fit.method != RegressionMethod::exact) return;
  fit.f = estimate.wald.value_or(std::max(0.0, estimate.total_squares - fit.rss) / slopes /
                                 estimate.noise_variance);
  if (std::isnan(fit.f)) return;
  const math::fisher_f_distribution<double, Quiet> fisher{slopes, estimate.test_freedom};
  fit.f_p = std::isinf(fit.f) ? 0 : math::cdf(math::complement(fisher, fit.f));
}

// "North" and "north." may be one place or two, as "A" and "a" are two alleles.
void note_like_levels(Fit& fit, const Design& design) {
  for (const Design::Feature& feature : design.features) {
    std::map<std::string, std::string_view> by_letters;
    for (const auto& level : feature.levels) {
      std::string letters = lowercase(composed(level.first));
      while (letters.ends_with('.')) letters.pop_back();
      const auto [twin, fresh] = by_letters.try_emplace(letters, level.first);
      if (fresh) continue;
      fit.note +=
          fmt::format("{}{} and {} count as different levels of {}", fit.note.empty() ? "" : "; ",
                      quote(twin->second), quote(level.first), quote(feature.name));
      break;
    }
  }
}

}  // namespace

double total_squares(const Gram& gram, const Model& model) {
  const DoubleDouble whole = model.product(gram, model.size(), model.size());
  if (!std::isfinite(whole.value()))
    throw InputError{"the squares of the target overflow; rescale it"};
  const DoubleDouble sum = gram.at(Design::target, Design::ones);
  return (model.intercept ? whole - sum * sum / gram.at(Design::ones, Design::ones) : whole)
      .value();
}

void to_reported(Eigen::Ref<Matrix> rows, const Factor& factor, const Model& model) {
  if (!model.intercept) return;
  const Vector shifts = Vector::NullaryExpr(factor.rank(), [&](Index at) {
    return model.design.slots[model.slots[to_size(factor.kept[to_size(at)])]].shift;
  });
  for (auto column : rows.colwise()) column(0) -= shifts.dot(column);
}

Vector unit_variances(const Factor& factor, const Model& model) {
  Matrix inverse = inverse_upper(factor.r);
  to_reported(inverse, factor, model);
  Vector variances = Vector::Zero(factor.rank());
  for (const auto& column : inverse.colwise()) variances += column.cwiseAbs2();
  return variances;
}

Fit least_squares(const RegressionSketch& sketch, const FitOptions& options) {
  check_options(options);
  const RegressionState& state = sketch.state();
  Fit fit{.method = state.options.method, .rows = state.rows, .dropped_rows = state.dropped_rows};
  try {
    if (state.waiting) {
      RegressionSketch whole = RegressionSketch::restore(sketch.snapshot(), state.options.scratch);
      whole.sum_waiting_rows();
      return least_squares(whole, options);
    }
    if (state.rows + state.dropped_rows == 0) throw InputError{"there are no rows"};
    if (state.rows == 0) {
      const std::string& column = state.first_missing;
      throw InputError{
          fmt::format("no row is usable: all {} have a weight of zero or a missing value{}",
                      state.dropped_rows, column.empty() ? "" : ", as in column " + quote(column))};
    }
    if (state.matrices.lack_rows())
      throw InputError{"nearly all of the declared rows have no entry"};
    if (!state.options.add_entries && state.matrices.may_be_parts_of_one()) {
      throw InputError{
          "the inputs could be parts of one matrix, or each have rows of their own; read them with "
          "`combine=add` and a `method` that sketches, or with `combine=stack`"};
    }
    fit.target = state.design.slots[Design::target].name;
    const Model model{state.design, state.options.intercept, options.ridge};
    if (model.size() == 0) throw InputError{"there is neither a feature nor an intercept"};
    const Estimate estimate = state.bank ? estimate_from_sketches(state, *state.bank, model, fit)
                                         : estimate_exactly(state, model, fit);
    list_coefficients(fit, estimate, model);
    summarise(fit, estimate, model);
    note_like_levels(fit, state.design);
  } catch (const InputError& error) {
    if (!options.partial) throw;
    fit.note = std::string{"there are no estimates yet: "} + error.what();
  }
  return fit;
}

}  // namespace weir
