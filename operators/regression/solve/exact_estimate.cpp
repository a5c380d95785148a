#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {
namespace {

// Squaring has left a correlation matrix with a smaller pivot singular to within rounding.
constexpr double least_wald_pivot = 1e-6;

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

/// βᵀV⁻¹β over the number of slopes, where V = U Uᵀ.
double wald_statistic(Matrix influences, Vector slopes) {
  // The influences of all clusters add up to zero.
  if (slopes.size() == 0 || slopes.size() >= influences.cols()) return undefined;
  const Vector scaling = influences.rowwise().stableNorm().cwiseInverse();
  influences = scaling.asDiagonal() * influences;
  slopes.array() *= scaling.array();
  Matrix factor = Matrix::Zero(slopes.size(), slopes.size());
  square_upper(influences, factor);
  if (!scaling.allFinite() || !cholesky_upper(factor) ||
      factor.diagonal().minCoeff() < least_wald_pivot)
    return undefined;
  solve_upper(factor, slopes, true);
  return slopes.squaredNorm() / static_cast<double>(slopes.size());
}

/// The sandwich, with Stata's correction for few clusters.
void use_clusters(const ClusterSums& clusters, Estimate& estimate, const Model& model,
                  double rows) {
  const std::vector<DoubleDouble> residual = model.residual_weights(estimate.solution.beta);
  Matrix influences(estimate.factor.rank(), clusters.grams().size());
  for (Index at = 0; const Gram& gram : clusters.grams()) {
    influences.col(at++) = estimate.factor.solve(
        model.column_products(products_from(gram)(residual)))(estimate.factor.kept);
  }
  to_reported(influences, estimate.factor, model);
  const auto count = static_cast<double>(influences.cols());
  influences *= std::sqrt(count > 1 ? count / (count - 1) * (rows - 1) / estimate.residual_freedom
                                    : undefined);
  estimate.variances = influences.rowwise().squaredNorm();
  estimate.test_freedom = count - 1;
  const Index slopes = estimate.factor.rank() - (model.intercept ? 1 : 0);
  estimate.wald = wald_statistic(influences.bottomRows(slopes),
                                 Vector{estimate.solution.beta(estimate.factor.kept)}.tail(slopes));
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
  if (fit.clusters > 0) use_clusters(state.clusters, estimate, model, rows);
  return estimate;
}

}  // namespace weir
