#pragma once

#include <weir/operators/regression/fit.hpp>
#include <weir/operators/regression/solve/factor.hpp>

namespace weir {

struct RegressionState;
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
};

Estimate estimate_exactly(const RegressionState& state, const Model& model, Fit& fit);
Estimate estimate_from_sketches(const RegressionState& state, const SketchBank& bank,
                                const Model& model, Fit& fit);

double total_squares(const Gram& gram, const Model& model);

/// Turns rows that belong to the kept columns into rows that belong to the reported coefficients,
/// of which only the intercept differs.
void to_reported(Eigen::Ref<Matrix> rows, const Factor& factor, const Model& model);

/// The variances of the reported coefficients, if the solved ones have covariance (RᵀR)⁻¹.
Vector unit_variances(const Factor& factor, const Model& model);

}  // namespace weir
