#include <algorithm>
#include <limits>

#include <weir/operators/key_index.hpp>
#include <weir/operators/linalg/graded.hpp>
#include <weir/operators/pca/stage.hpp>

namespace weir {

namespace {

// Beside a variance this many times larger, an eigenvalue keeps only about eight digits.
constexpr double widest_even_range = 1e6;
// Jacobi's method then takes a few seconds.
constexpr Index most_graded_features = 600;
constexpr std::size_t graded_matrices = 4;
constexpr double widest_exact_error = 1e-8;

// A spread within the last two bits of a feature's values is their rounding.
constexpr double rounding_spread = 4 * std::numeric_limits<double>::epsilon();

/// What gives each feature unit variance. A constant one has no correlation with anything.
Vector unit_factors(std::span<const std::uint64_t> keys, const Vector& variances,
                    const Shifts& shifts) {
  return Vector::NullaryExpr(variances.size(), [&](Index at) {
    const auto shift = shifts.find(keys[to_size(at)]);
    const double typical = shift == shifts.end() ? 0 : std::abs(shift->second);
    const double spread = std::sqrt(std::max(variances(at), 0.0));
    return spread > rounding_spread * typical ? 1 / spread : 0;
  });
}

double least_positive(const Vector& variances) {
  return (variances.array() > 0).select(variances, variances.maxCoeff()).minCoeff();
}

bool is_swamped(const Eigenpair& pair) {
  return pair.value_error > widest_exact_error * std::abs(pair.value);
}

Pairs graded_pairs(const Hermitian& covariance, std::span<const std::uint64_t> keys,
                   const PairOptions& options) {
  Matrix dense(covariance.order, covariance.order);
  for (Index at = 0; at < dense.cols(); ++at)
    covariance.multiply(Vector::Unit(dense.rows(), at), dense.col(at));
  const Spectrum all = graded_eigenpairs(std::move(dense));
  Pairs pairs;
  for (Index number = 0; number < std::min(covariance.order, to_index(options.count)); ++number) {
    const Index at = options.which == Which::smallest ? covariance.order - 1 - number : number;
    const double error = all.residuals(at);
    const double value = all.values(at) <= error ? 0 : all.values(at);
    pairs.push_back(sparse_pair(all.converged ? Status::exact : Status::unresolved, value,
                                error + all.values(at) - value, keys, all.vectors.col(at),
                                options.sparsity));
  }
  if (all.converged) number_pairs(pairs);
  return pairs;
}

/// Lanczos finds each value only to the rounding of the largest. Where that swamps a wanted one,
/// they are found anew, or else it is not called exact.
void mend_swamped(Verdicts& verdicts, const Hermitian& covariance,
                  std::span<const std::uint64_t> keys, const Vector& variances,
                  const PairOptions& options) {
  if (std::ranges::none_of(verdicts.pairs, is_swamped)) return;
  const double least = least_positive(variances);
  if (variances.maxCoeff() <= widest_even_range * least) return;
  const std::size_t bytes =
      graded_matrices * to_size(covariance.order * covariance.order) * sizeof(double);
  if (covariance.order <= most_graded_features && bytes <= options.workspace) {
    verdicts.pairs = graded_pairs(covariance, keys, options);
    const bool ranked = verdicts.pairs.front().rank > 0;
    verdicts.noise_floor = ranked ? 0 : std::numeric_limits<double>::infinity();
    return;
  }
  const double allowed = std::max(widest_stalled_error, options.tolerance.value_or(0));
  for (Eigenpair& pair : verdicts.pairs) {
    // A zero is told from the scale of the least feature.
    if (pair.value_error <= allowed * (pair.value == 0 ? least : std::abs(pair.value))) continue;
    verdicts.withdraw(pair);
  }
}

}  // namespace

StageAnswer solve_exactly(const Hermitian& covariance, const KeyIndex& features,
                          const Vector& variances, Vector sums, const Shifts& shifts, bool scale,
                          const PairOptions& options) {
  const auto count = to_index(options.count);
  if (to_size(covariance.order * lanczos_vectors(count)) * sizeof(double) > options.workspace) {
    throw BudgetError{
        "the memory budget is too small for that many components of that many features"};
  }
  if (!variances.allFinite()) throw InputError{"the squares of the values overflow; rescale them"};
  const Vector factors =
      scale ? unit_factors(features.keys(), variances, shifts) : Vector::Ones(variances.size());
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
  Verdicts verdicts{exact_pairs(spectrum, features.keys(), options), floor};
  if (!scale) mend_swamped(verdicts, covariance, features.keys(), variances, options);
  return {.verdicts = std::move(verdicts),
          .total_variance = variances.dot(factors.cwiseAbs2()),
          .sum = [&features,
                  sums = std::move(sums)](std::uint64_t key) { return sums(features.find(key)); },
          .spread = [&features,
                     factors](std::uint64_t key) { return 1 / factors(features.find(key)); }};
}

}  // namespace weir
