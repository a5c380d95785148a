#pragma once

#include <weir/engine/sketch.hpp>
#include <weir/operators/regression/fit.hpp>
#include <weir/operators/regression/kept/kept_rows.hpp>
#include <weir/operators/regression/solve/covariance.hpp>
#include <weir/operators/regression/solve/factor.hpp>

namespace weir {

struct RegressionState;
class RegressionSketch;
class SketchBank;

/// What each method hands to the common summary.
struct Estimate {
  Factor factor;
  Solution solution;
  double total_squares = 0;  ///< Of the target, about its mean if there is an intercept.
  double residual_freedom = 0;
  double test_freedom = 0;  ///< For t tests.
  double noise_variance = 0;
  Vector variances{};            ///< Of the reported coefficients that are not aliased.
  std::optional<double> wald{};  ///< Takes the place of F where the errors are not independent.
  std::optional<Covariance> covariance{};  ///< Of an exact fit.
  double spare_sketch_rows = 0;            ///< Beyond the rank.
};

/// With errors of one variance. `rows` are less the effects that have been absorbed.
Estimate estimate_from_gram(const Gram& gram, const Model& model, double rows);

Estimate estimate_exactly(const RegressionState& state, const Model& model,
                          const Workspace& workspace, Fit& fit);
Estimate estimate_from_sketches(const RegressionState& state, const SketchBank& bank,
                                const Model& model, Fit& fit);

/// Brings the estimate of stacked sketches to the exact one.
void refine_on_kept_rows(Estimate& estimate, const RegressionState& state, const Model& model,
                         const Workspace& workspace, Fit& fit);

/// Unset if no rows are kept.
Sweep sweep_of_all_slots(const RegressionState& state, const Workspace& workspace);

/// Throws an OptionError for options of the solve that this state could never serve.
void require_solve_options(const RegressionState& state, const FitOptions& options);

/// As least_squares(). If there are absorbed effects and `effects` is given, it gets their
/// operator.
Fit solve_fit(const RegressionSketch& sketch, const FitOptions& options, Operator* effects);

void add_note(Fit& fit, std::string_view note);

double total_squares(const Gram& gram, const Model& model);

/// Turns rows that belong to the kept columns into rows that belong to the reported coefficients,
/// of which only the intercept differs.
void to_reported(Eigen::Ref<Matrix> rows, const Factor& factor, const Model& model);

/// The variances of the reported coefficients, if the solved ones have covariance (RᵀR)⁻¹.
Vector unit_variances(const Factor& factor, const Model& model);

}  // namespace weir
