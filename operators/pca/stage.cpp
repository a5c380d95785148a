#include <algorithm>
#include <limits>

#include <weir/operators/key_index.hpp>
#include <weir/operators/pca/stage.hpp>

namespace weir {

bool Stage::add_dense(std::span<const std::uint64_t> keys, const VectorIn& values) {
  std::vector<Feature> row;
  row.reserve(keys.size());
  for (std::size_t at = 0; at < keys.size(); ++at) {
    if (values(to_index(at)) != 0) row.push_back({keys[at], values(to_index(at))});
  }
  return add(row);
}

std::size_t block_bytes(const MemoryPlan& plan) { return std::min(plan.state / 8, 32_MiB); }

StageAnswer solve_exactly(const Hermitian& covariance, const KeyIndex& features,
                          const Vector& variances, Vector sums, bool scale,
                          const PairOptions& options) {
  const auto count = to_index(options.count);
  if (to_size(covariance.order * lanczos_vectors(count)) * sizeof(double) > options.workspace) {
    throw BudgetError{
        "the memory budget is too small for that many components of that many features"};
  }
  if (!variances.allFinite()) throw InputError{"the squares of the values overflow; rescale them"};
  // A constant feature has no correlation with anything.
  const Vector factors = variances.unaryExpr(
      [&](double variance) { return scale ? (variance > 0 ? 1 / std::sqrt(variance) : 0) : 1; });
  const Hermitian scaled{covariance.order, 1, [&](const VectorIn& x, VectorOut y) {
                           covariance.multiply(factors.cwiseProduct(x), y);
                           y.array() *= factors.array();
                         }};
  const Spectrum spectrum =
      extreme_eigenpairs(scaled, {.count = count,
                                  .which = options.which,
                                  .tolerance = options.tolerance.value_or(usual_tolerance),
                                  .dense_bytes = options.workspace / 2});
  const double floor = spectrum.converged ? 0 : std::numeric_limits<double>::infinity();
  return {.verdicts = {exact_pairs(spectrum, features.keys(), options), floor},
          .total_variance = variances.dot(factors.cwiseAbs2()),
          .sum = [&features,
                  sums = std::move(sums)](std::uint64_t key) { return sums(features.find(key)); },
          .spread = [&features,
                     factors](std::uint64_t key) { return 1 / factors(features.find(key)); }};
}

}  // namespace weir
