#include <weir/operators/regression/estimate.hpp>
#include <weir/operators/regression/regression_state.hpp>

namespace weir {
namespace {

/// With H = XᵀX + ridge, the covariance is H⁻¹ XᵀX H⁻¹ = H⁻¹ - ridge H⁻².
void shrink_for_ridge(Estimate& estimate, const Model& model) {
  const Matrix inverse = inverse_upper(estimate.factor.r);
  Matrix covariance(inverse.rows(), inverse.cols());
  multiply_transposed(inverse, inverse, covariance);
  const Index penalised = covariance.cols() - (model.intercept ? 1 : 0);
  estimate.residual_freedom += model.ridge * covariance.diagonal().tail(penalised).sum();
  to_reported(covariance, estimate.factor, model);
  estimate.variances =
      (estimate.variances - model.ridge * covariance.rightCols(penalised).rowwise().squaredNorm())
          .cwiseMax(0);
}

/// The sandwich, with Stata's correction for few clusters.
Vector clustered_variances(const ClusterSums& clusters, const Estimate& estimate,
                           const Model& model, double rows) {
  const std::vector<DoubleDouble> residual = model.residual_weights(estimate.solution.beta);
  Vector sum = Vector::Zero(estimate.factor.rank());
  for (const Gram& gram : clusters.grams()) {
    Vector influence = estimate.factor.solve(model.column_products(products_from(gram)(residual)))(
        estimate.factor.kept);
    to_reported(influence, estimate.factor, model);
    sum += influence.cwiseAbs2();
  }
  const auto count = static_cast<double>(clusters.grams().size());
  return sum *
         (count > 1 ? count / (count - 1) * (rows - 1) / estimate.residual_freedom : undefined);
}

}  // namespace

Estimate estimate_exactly(const RegressionState& state, const Model& model, Fit& fit) {
  const Gram gram = state.gram();
  Estimate estimate{.factor = Factor::of(gram, model), .total_squares = total_squares(gram, model)};
  estimate.solution = solve_refined(estimate.factor, model, gram, products_from(gram), 0);
  const double rows = static_cast<double>(state.rows) - state.faded_rows;
  estimate.residual_freedom = rows - static_cast<double>(estimate.factor.rank());
  estimate.variances = unit_variances(estimate.factor, model);
  if (model.ridge > 0) shrink_for_ridge(estimate, model);
  estimate.noise_variance =
      estimate.residual_freedom > 0 ? estimate.solution.rss / estimate.residual_freedom : undefined;
  estimate.variances *= estimate.noise_variance;
  estimate.test_freedom = estimate.residual_freedom;
  fit.clusters = state.clusters.grams().size();
  if (fit.clusters > 0) {
    estimate.variances = clustered_variances(state.clusters, estimate, model, rows);
    estimate.test_freedom = static_cast<double>(fit.clusters) - 1;
  }
  return estimate;
}

}  // namespace weir
