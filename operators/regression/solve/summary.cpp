#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <weir/operators/regression/solve/hypothesis.hpp>
#include <weir/operators/regression/solve/summary.hpp>

namespace weir {
namespace {

namespace math = boost::math;
// An undefined figure stays undefined instead of throwing.
using Quiet =
    math::policies::policy<math::policies::domain_error<math::policies::ignore_error>,
                           math::policies::overflow_error<math::policies::ignore_error>,
                           math::policies::evaluation_error<math::policies::ignore_error>>;

double tail_of_f(double f, double restrictions, double freedom) {
  if (std::isnan(f)) return undefined;
  const math::fisher_f_distribution<double, Quiet> fisher{restrictions, freedom};
  return std::isinf(f) ? 0 : math::cdf(math::complement(fisher, f));
}

void list_coefficients(Fit& fit, const Estimate& estimate, const Model& model) {
  const math::students_t_distribution<double, Quiet> student{estimate.test_freedom};
  // Ridge estimates are biased on purpose, so a t test of them would mislead.
  const bool testable = estimate.test_freedom > 0 && model.ridge == 0;
  if (estimate.test_freedom > 0) fit.critical_t = math::quantile(student, (1 + fit.confidence) / 2);
  for (const std::uint32_t slot : model.slots)
    fit.coefficients.push_back({model.design.slots[slot].name});
  for (Index at = 0; at < estimate.factor.rank(); ++at) {
    const Index column = estimate.factor.kept[to_size(at)];
    Coefficient& row = fit.coefficients[to_size(column)];
    row.estimate = model.intercept && column == 0 ? model.true_intercept(estimate.solution.beta)
                                                  : estimate.solution.beta(column);
    row.std_error = std::sqrt(estimate.variances(at));
    if (!testable) continue;
    row.low = row.estimate - fit.critical_t * row.std_error;
    row.high = row.estimate + fit.critical_t * row.std_error;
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
  fit.f_p = tail_of_f(fit.f, slopes, estimate.test_freedom);
}

void list_covariance(Fit& fit, const Estimate& estimate) {
  const auto size = std::ssize(fit.coefficients);
  fit.covariance.assign(to_size(size * size), undefined);
  Eigen::Map<Matrix>{fit.covariance.data(), size, size}(
      estimate.factor.kept, estimate.factor.kept) = estimate.covariance.value().whole();
}

// A mistake in a test shows only once the coefficients are known, and must not cost the fit.
void run_tests(Fit& fit, const Estimate& estimate, const Design& whole_design,
               std::span<const std::string> hypotheses) {
  for (const std::string& hypothesis : hypotheses) {
    WaldTest& test = fit.tests.emplace_back(WaldTest{hypothesis});
    try {
      test = test_hypothesis(hypothesis, fit, estimate, whole_design);
      test.p = tail_of_f(test.f, static_cast<double>(test.restrictions), estimate.test_freedom);
    } catch (const OptionError& error) {
      add_note(fit, error.what());
    }
  }
}

}  // namespace

void sum_up(Fit& fit, const Estimate& estimate, const Model& model, const Design& whole_design,
            const FitOptions& options) {
  fit.confidence = options.confidence;
  list_coefficients(fit, estimate, model);
  summarise(fit, estimate, model);
  if (!estimate.covariance) return;
  if (options.covariance.value_or(fit.coefficients.size() <= most_usual_covariance))
    list_covariance(fit, estimate);
  run_tests(fit, estimate, whole_design, options.tests);
}

}  // namespace weir
