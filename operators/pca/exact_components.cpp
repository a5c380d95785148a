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
constexpr double roundings_of_constant = 4;
// The squares of smaller values vanish.
constexpr double least_value = 1e-140;

/// What gives each feature unit variance. A constant one has no correlation with anything.
Vector unit_factors(std::span<const std::uint64_t> keys, const Vector& variances,
                    const Resolution& resolution) {
  return Vector::NullaryExpr(variances.size(), [&](Index at) {
    const auto value_in = [key = keys[to_size(at)]](const Shifts& values, double otherwise) {
      const auto found = values.find(key);
      return found == values.end() ? otherwise : std::abs(found->second);
    };
    const double rounding = value_in(resolution.shifts, 0) *
                            value_in(resolution.roundings, std::numeric_limits<double>::epsilon());
    const double spread = std::sqrt(std::max(variances(at), 0.0));
    return spread > roundings_of_constant * rounding ? 1 / spread : 0;
  });
}

/// Values whose squares vanish matter if they are scaled up, or if there are no others.
void require_no_underflow(const Vector& variances, const Vector& sums, bool scale) {
  const auto vanished = variances.array() < square(least_value) && sums.array() != 0 &&
                        sums.array().abs() < least_value &&
                        variances.array() < std::sqrt(least_value) * sums.array().abs();
  if (vanished.any() && (scale || variances.maxCoeff() < square(least_value)))
    throw InputError{"the squares of some values are too small for a double; rescale them"};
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

/// Jacobi's method gives every digit where features differ widely in scale, but only for few.
bool suits_jacobi(const Vector& variances, const PairOptions& options) {
  const Index order = variances.size();
  return order > 0 && order <= most_graded_features &&
         graded_matrices * to_size(order * order) * sizeof(double) <= options.workspace &&
         variances.maxCoeff() > widest_even_range * least_positive(variances);
}

}  // namespace

StageAnswer solve_exactly(const Hermitian& covariance, const KeyIndex& features,
                          const Vector& variances, Vector sums, const Resolution& resolution,
                          bool scale, const PairOptions& options) {
  const auto count = to_index(options.count);
  if (to_size(covariance.order * lanczos_vectors(count)) * sizeof(double) > options.workspace) {
    throw BudgetError{
        "the memory budget is too small for that many components of that many features"};
  }
  if (!variances.allFinite()) throw InputError{"the squares of the values overflow; rescale them"};
  require_no_underflow(variances, sums, scale);
  const Vector factors =
      scale ? unit_factors(features.keys(), variances, resolution) : Vector::Ones(variances.size());
  const Hermitian scaled{covariance.order, 1, [&](const VectorIn& x, VectorOut y) {
                           covariance.multiply(factors.cwiseProduct(x), y);
                           y.array() *= factors.array();
                         }};
  const bool graded = !scale && suits_jacobi(variances, options);
  const Spectrum spectrum =
      extreme_eigenpairs(scaled, {.count = count,
                                  .which = options.which,
                                  .tolerance = options.tolerance.value_or(usual_tolerance),
                                  .dense_bytes = options.workspace / 2,
                                  .own_precision = !graded});
  Verdicts verdicts{exact_pairs(spectrum, features.keys(), options)};
  if (graded && std::ranges::any_of(verdicts.pairs, is_swamped))
    verdicts.pairs = graded_pairs(covariance, features.keys(), options);
  const bool converged = verdicts.pairs.empty() || verdicts.pairs.front().rank > 0;
  verdicts.noise_floor =
      converged ? withdraw_swamped(verdicts.pairs) : std::numeric_limits<double>::infinity();
  return {.verdicts = std::move(verdicts),
          .total_variance = variances.dot(factors.cwiseAbs2()),
          .sum = [&features,
                  sums = std::move(sums)](std::uint64_t key) { return sums(features.find(key)); },
          .spread = [&features,
                     factors](std::uint64_t key) { return 1 / factors(features.find(key)); }};
}

}  // namespace weir
