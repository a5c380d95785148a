#include <cmath>

#include <fmt/format.h>

#include <weir/operators/linalg/conjugate_gradients.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/estimate.hpp>

// Conjugate gradients on the kept rows. With the sketch's factor as preconditioner, each sweep
// multiplies the error by about √(d/M), for d columns and M rows of the sketch.
namespace weir {
namespace {

// The loss may end this share of itself above the least, or that share of the target's squares.
constexpr double refined_excess = 1e-20;
constexpr double least_refined_excess = 1e-30;
// The recurrences drift from the true gradient, which is taken anew while that gains this much.
constexpr double worthwhile_restart = 100;
constexpr std::size_t most_refining_sweeps = 1000;

class Refiner {
 public:
  Refiner(const Sweep& sweep, const Model& model, const Workspace& workspace)
      : sweep_{sweep}, model_{model}, workspace_{workspace} {}

  /// The products of a combination of the slots with each of them, and then its own squares.
  std::vector<DoubleDouble> products(std::span<const DoubleDouble> weights) {
    if (++sweeps > most_refining_sweeps)
      throw InputError{"the sketch is too small to refine from; raise `sketch_rows`"};
    workspace_.check_in();
    const auto size = std::ssize(weights);
    const Vector combination =
        Vector::NullaryExpr(size, [&](Index slot) { return weights[to_size(slot)].value(); });
    std::vector lanes(sweep_.lanes, std::vector<DoubleDouble>(weights.size() + 1));
    sweep_.run([&](std::size_t lane, const Slab& slab) {
      Vector values = Vector::Zero(slab.values.cols());
      add_product(slab.values, true, combination, 1, values);
      Vector sums = Vector::Zero(size + 1);
      add_product(slab.values, false, values, 1, sums.head(size));
      sums(size) = values.squaredNorm();
      axpy(to_size(sums.size()), 1, sums.data(), lanes[lane].data());
    });
    for (const auto& lane : std::span{lanes}.subspan(1))
      axpy(lane.size(), DoubleDouble{1}, lane.data(), lanes.front().data());
    return lanes.front();
  }

  /// Xᵀ(y - Xβ) - ridge β, and the squares of the residual.
  std::pair<Vector, double> gradient_at(const Vector& beta) {
    const std::vector sums = products(model_.residual_weights(beta));
    return {model_.column_products(sums) - penalties(beta), sums.back().value()};
  }

  /// (XᵀX + ridge) p
  Vector times(const Vector& direction) {
    std::vector weights = model_.residual_weights(-direction);
    weights[Design::target] = 0;
    weights[Design::ones] += -model_.offset(Design::target);
    return model_.column_products(products(weights)) + penalties(direction);
  }

  /// Of the target, about its mean if there is an intercept.
  double target_squares() {
    Vector beta = Vector::Zero(model_.size());
    if (model_.intercept) {
      const std::vector sums = products(unit_weights());
      beta(0) = (sums[Design::target] / sums[Design::ones]).value();
    }
    return gradient_at(beta).second;
  }

  std::size_t sweeps = 0;

 private:
  [[nodiscard]] std::vector<DoubleDouble> unit_weights() const {
    std::vector<DoubleDouble> weights(model_.design.slots.size());
    weights[Design::ones] = 1;
    return weights;
  }

  [[nodiscard]] Vector penalties(const Vector& beta) const {
    return Vector::NullaryExpr(beta.size(),
                               [&](Index at) { return model_.penalty(at) * beta(at); });
  }

  const Sweep& sweep_;
  const Model& model_;
  const Workspace& workspace_;
};

}  // namespace

void refine_on_kept_rows(Estimate& estimate, const RegressionState& state, const Model& model,
                         const Workspace& workspace, Fit& fit) {
  const Sweep sweep = sweep_of_all_slots(state, workspace);
  Refiner refiner{sweep, model, workspace};
  estimate.total_squares = refiner.target_squares();
  Vector& beta = estimate.solution.beta;
  for (double last_excess = std::numeric_limits<double>::infinity();;) {
    auto [gradient, rss] = refiner.gradient_at(beta);
    estimate.solution.rss = rss;
    const double goal =
        std::max(refined_excess * rss, least_refined_excess * estimate.total_squares);
    Vector solved = estimate.factor.solve(gradient);
    const double excess = solved.dot(gradient);
    if (!(excess > worthwhile_restart * goal && worthwhile_restart * excess < last_excess)) break;
    last_excess = excess;
    ConjugateGradients steps;
    Vector direction = Vector::Zero(beta.size());
    for (;; ++fit.iterations) {
      direction = solved + steps.turn(solved.dot(gradient)) * direction;
      if (!(steps.residual_squares() > goal)) break;
      const Vector product = refiner.times(direction);
      const double length = steps.step(direction.dot(product));
      beta += length * direction;
      gradient -= length * product;
      solved = estimate.factor.solve(gradient);
    }
  }
  // The inverse of a sketch's Gram matrix is M / (M - d - 1) times too large on average, and its
  // diagonal has the relative variance 2 / (M - d - 3).
  const double spare_rows = estimate.spare_sketch_rows;
  const auto rank = static_cast<double>(estimate.factor.rank());
  estimate.noise_variance =
      estimate.residual_freedom > 0 ? estimate.solution.rss / estimate.residual_freedom : undefined;
  estimate.variances = unit_variances(estimate.factor, model) * estimate.noise_variance *
                       (spare_rows - 1) / (spare_rows + rank);
  fit.refined = true;
  fit.predicted_excess_loss = 0;
  fit.std_error_accuracy = 1 / std::sqrt(2 * std::max(spare_rows - 3, 0.5));
}

}  // namespace weir
