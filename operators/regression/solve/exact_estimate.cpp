#include <numeric>

#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/sandwich.hpp>

namespace weir {
namespace {

/// With H = XᵀX + ridge = RᵀR, the covariance is σ² (H⁻¹ - ridge H⁻²), so its meat is
/// I - ridge R⁻ᵀR⁻¹ over the penalised coefficients.
void shrink_for_ridge(Estimate& estimate, Covariance& covariance, const Model& model) {
  const Index rank = estimate.factor.rank();
  const auto penalised = covariance.root.bottomRows(rank - (model.intercept ? 1 : 0));
  if (penalised.size() == 0) return;
  estimate.residual_freedom += model.ridge * penalised.squaredNorm();
  const Matrix transposed = penalised.transpose();
  covariance.meat = Matrix::Identity(rank, rank);
  multiply_transposed(transposed, transposed, covariance.meat, -model.ridge, 1);
}

}  // namespace

Estimate estimate_from_gram(const Gram& gram, const Model& model, double rows) {
  Estimate estimate{.factor = Factor::of(gram, model), .total_squares = total_squares(gram, model)};
  estimate.solution = solve_refined(estimate.factor, model, gram, products_from(gram), 0);
  estimate.residual_freedom = rows - static_cast<double>(estimate.factor.rank());
  Covariance& covariance =
      estimate.covariance.emplace(Covariance{inverse_upper(estimate.factor.r)});
  if (model.ridge > 0) shrink_for_ridge(estimate, covariance, model);
  to_reported(covariance.root, estimate.factor, model);
  estimate.noise_variance =
      estimate.residual_freedom > 0 ? estimate.solution.rss / estimate.residual_freedom : undefined;
  covariance.scale = estimate.noise_variance;
  estimate.variances = covariance.variances();
  estimate.test_freedom = estimate.residual_freedom;
  return estimate;
}

Sweep sweep_of_all_slots(const RegressionState& state, const Workspace& workspace) {
  std::vector<std::uint32_t> slots(state.design.slots.size());
  std::iota(slots.begin(), slots.end(), 0);
  if (!state.kept) return {};
  // Each lane may sum a square matrix.
  const std::size_t lanes =
      workspace
          .with_lanes(workspace.free() / 4 / (slots.size() * slots.size() * sizeof(double) + 1_MiB))
          .lanes();
  return SlotReader{state.kept_layout(), slots, slots.size()}.sweep(
      *state.kept, std::clamp<std::size_t>(state.kept->store().segment_count(), 1, lanes));
}

Estimate estimate_exactly(const RegressionState& state, const Model& model,
                          const Workspace& workspace, Fit& fit) {
  const double rows = static_cast<double>(state.rows) - state.faded_rows;
  Estimate estimate = estimate_from_gram(state.gram(), model, rows);
  if (state.spec.robust) {
    make_robust(estimate, model, state,
                {sweep_of_all_slots(state, workspace), rows, estimate.residual_freedom}, workspace,
                fit);
  }
  return estimate;
}

}  // namespace weir
