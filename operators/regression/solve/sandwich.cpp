#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include <weir/operators/regression/kept/key_sums.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/sandwich.hpp>

// The score of a row is x e, and that of a cluster the sum over its rows. The meat is the sum of
// the squares of R⁻ᵀ times the scores.
namespace weir {
namespace {

constexpr Index values_in_scores = 16384;
constexpr Index least_scores_at_once = 64;

class Meat {
 public:
  Meat(const Estimate& estimate, const Model& model, std::size_t lanes)
      : to_orthonormal_{Matrix::Zero(estimate.factor.rank(), std::ssize(model.design.slots))},
        sums_(lanes) {
    const Matrix inverse = inverse_upper(estimate.factor.r);
    for (Index at = 0; at < inverse.rows(); ++at) {
      const std::uint32_t slot = model.slots[to_size(estimate.factor.kept[to_size(at)])];
      to_orthonormal_.col(slot) += inverse.row(at);
      to_orthonormal_.col(Design::ones) += model.offset(slot) * inverse.row(at);
    }
  }

  /// Each column has the products of a residual with all slots.
  void add(std::size_t lane, const MatrixIn& scores, double sign = 1) {
    const Index rank = to_orthonormal_.rows();
    if (rank == 0) return;
    if (sums_[lane].size() == 0) sums_[lane].setZero(rank, rank);
    const Index most = std::max(values_in_scores / rank, least_scores_at_once);
    Matrix own;
    for (Index first = 0; first < scores.cols(); first += most) {
      own.resize(rank, std::min(most, scores.cols() - first));
      multiply_transposed(to_orthonormal_, scores.middleCols(first, own.cols()).transpose(), own);
      multiply_transposed(own, own, sums_[lane], sign, 1);
    }
  }

  [[nodiscard]] Matrix total() const {
    Matrix sum = Matrix::Zero(to_orthonormal_.rows(), to_orthonormal_.rows());
    for (const Matrix& own : sums_) {
      if (own.size() > 0) sum += own;
    }
    return sum;
  }

 private:
  Matrix to_orthonormal_;
  std::vector<Matrix> sums_;
};

Vector residuals_of(const Slab& slab, const Vector& weights) {
  Vector residuals = Vector::Zero(slab.values.cols());
  add_product(slab.values, true, weights, 1, residuals);
  return residuals;
}

/// The keys of the intersection of some clusters, which are the bits of `ways`.
void keys_of_ways(const Slab& slab, std::span<const std::size_t> clusters, unsigned ways,
                  std::vector<double>& keys) {
  const auto first = to_size(std::countr_zero(ways));
  keys.resize(to_size(slab.keys.cols()));
  as_vector(std::span{keys}) = slab.keys.row(to_index(clusters[first]));
  for (std::size_t way = first + 1; way < clusters.size(); ++way) {
    if ((ways >> way & 1U) == 0) continue;
    std::ranges::transform(keys, slab.keys.row(to_index(clusters[way])), keys.begin(),
                           combined_key);
  }
  for (std::size_t row = 0; row < slab.weights.size(); ++row)
    keys[row] = slab.weights[row] == 0 ? undefined : keys[row];
}

/// By inclusion and exclusion over the ways to cluster. Returns the count of clusters in each.
std::vector<std::uint64_t> add_clusters(Meat& meat, const RegressionState& state,
                                        std::span<const DoubleDouble> residual,
                                        const Vector& weights, const Sweep& sweep,
                                        const Workspace& workspace) {
  const std::span clusters{state.spec.clusters};
  const unsigned subsets = (1U << clusters.size()) - 1;
  const std::uint64_t rows = (state.kept ? state.kept->rows() : 0) + state.clusters.grams().size();
  const std::size_t bytes = workspace.free() / 8 * 7 / subsets;
  std::vector<KeySums> sums;
  while (sums.size() < subsets)
    sums.emplace_back(weights.size(), rows, sweep.lanes, bytes, workspace);

  Vector score = Vector::Zero(weights.size());
  for (std::size_t place = 0; place < state.clusters.grams().size(); ++place) {
    std::ranges::transform(products_from(state.clusters.grams()[place])(residual), score.begin(),
                           &DoubleDouble::value);
    sums.front().add(0, std::array{state.clusters.key(place)}, score, Vector::Ones(1));
  }
  if (sweep.run) {
    sweep.run([&](std::size_t lane, const Slab& slab) {
      const Vector residuals = residuals_of(slab, weights);
      std::vector<double> keys;
      for (unsigned ways = 1; ways <= subsets; ++ways) {
        keys_of_ways(slab, clusters, ways, keys);
        sums[ways - 1].add(lane, keys, slab.values, residuals);
      }
    });
  }

  std::vector<std::uint64_t> counts;
  for (unsigned ways = 1; ways <= subsets; ++ways) {
    std::atomic<std::uint64_t> count = 0;
    std::move(sums[ways - 1]).drain([&](std::size_t lane, const MatrixIn& scores) {
      meat.add(lane, scores, std::popcount(ways) % 2 == 1 ? 1 : -1);
      count += to_size(scores.cols());
    });
    if (std::has_single_bit(ways)) counts.push_back(count);
  }
  return counts;
}

}  // namespace

void make_robust(Estimate& estimate, const Model& model, const RegressionState& state,
                 const RobustRows& rows, const Workspace& workspace, Fit& fit) {
  const ModelSpec& spec = state.spec;
  const std::vector<DoubleDouble> residual = model.residual_weights(estimate.solution.beta);
  Vector weights(residual.size());
  std::ranges::transform(residual, weights.begin(), &DoubleDouble::value);
  Meat meat{estimate, model, rows.sweep.lanes};
  Covariance& covariance = estimate.covariance.value();
  const double freedom = rows.freedom > 0 ? rows.freedom : undefined;
  if (spec.clusters.empty()) {
    rows.sweep.run([&](std::size_t lane, const Slab& slab) {
      Eigen::Ref<Matrix> scores = slab.values;
      scores *= residuals_of(slab, weights).asDiagonal();
      meat.add(lane, scores);
    });
    fit.vcov = "hc1";
    covariance.scale = rows.count / freedom;
  } else {
    const std::vector counts = add_clusters(meat, state, residual, weights, rows.sweep, workspace);
    for (std::size_t way = 0; way < counts.size(); ++way)
      fit.cluster_ways.push_back({spec.groupings[spec.clusters[way]].name, counts[way]});
    fit.vcov = "cluster";
    fit.clusters = std::ranges::min(counts);
    const auto fewest = static_cast<double>(fit.clusters);
    covariance.scale = fewest > 1 ? fewest / (fewest - 1) * (rows.count - 1) / freedom : undefined;
    estimate.test_freedom = fewest - 1;
  }
  covariance.meat = meat.total();

  // R is triangular, so the slopes are zero if their part of R β is.
  const Index slopes = estimate.factor.rank() - (model.intercept ? 1 : 0);
  const Vector fitted = estimate.factor.r.triangularView<Eigen::Upper>() *
                        Vector{estimate.solution.beta(estimate.factor.kept)};
  // The scores of all clusters add up to zero.
  const bool too_few = spec.clusters.size() == 1 && to_size(slopes) >= fit.clusters;
  estimate.wald =
      too_few ? undefined
              : wald_statistic(covariance.scale * covariance.meat.bottomRightCorner(slopes, slopes),
                               fitted.tail(slopes));
  if (spec.clusters.size() > 1 && covariance.make_semidefinite()) {
    estimate.wald = undefined;
    add_note(fit,
             "the covariance of these clusters had negative eigenvalues, which were set to zero");
  }
  estimate.variances = covariance.variances();
}

}  // namespace weir
