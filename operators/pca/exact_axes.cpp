#include <algorithm>
#include <limits>

#include <weir/operators/eigen/exact/exact_solver.hpp>
#include <weir/operators/linalg/graded.hpp>
#include <weir/operators/pca/axes.hpp>

namespace weir {
namespace {

// Beside a variance this many times larger, an eigenvalue keeps only about eight digits.
constexpr double widest_even_range = 1e6;
// Jacobi's method then takes a few seconds.
constexpr Index most_graded_features = 600;
constexpr std::size_t graded_matrices = 4;
constexpr double widest_lanczos_error = 1e-8;
constexpr double widest_exact_error = 1e-6;

// A spread within the last two bits of a feature's values is their rounding.
constexpr double roundings_of_constant = 4;
// The squares of smaller values vanish.
constexpr double least_value = 1e-140;

Chunk chunk_of(VectorOut values) {
  return Chunk{std::as_writable_bytes(std::span{values.data(), to_size(values.size())})};
}

double least_positive(const Vector& variances) {
  return (variances.array() > 0).select(variances, variances.maxCoeff()).minCoeff();
}

bool is_swamped(const Eigenpair& pair) {
  return pair.value_error > widest_lanczos_error * std::abs(pair.value);
}

/// Jacobi's method gives every digit where features differ widely in scale, but only for few.
bool suits_jacobi(const Vector& variances, const PairOptions& options) {
  const Index order = variances.size();
  return order > 0 && order <= most_graded_features &&
         graded_matrices * to_size(order * order) * sizeof(double) <= options.workspace &&
         variances.maxCoeff() > widest_even_range * least_positive(variances);
}

/// A value that is lost in the rounding of heavy features counts as zero only if no other
/// component is as small as that.
void solve_graded(const LongHermitian& covariance, const PairOptions& options, Axes& axes,
                  std::vector<Chunk>& vectors) {
  const Index order = covariance.order;
  Matrix dense(order, order);
  for (Index at = 0; at < order; ++at) {
    Vector unit = Vector::Unit(order, at);
    covariance.multiply(chunk_of(unit), chunk_of(dense.col(at)));
  }
  const Spectrum all = graded_eigenpairs(std::move(dense));
  const double least_known = least_positive(
      (all.values.array() > all.residuals.array()).select(all.values, Vector::Zero(order)));
  Pairs pairs;
  vectors.clear();
  for (Index number = 0; number < std::min(order, to_index(options.count)); ++number) {
    const Index at = options.which == Which::smallest ? order - 1 - number : number;
    const double error = all.residuals(at);
    const double value = all.values(at) <= error ? 0 : all.values(at);
    const bool precise = value == 0 ? error < least_known : error <= widest_exact_error * value;
    pairs.push_back(judge_precision(value, error + all.values(at) - value, precise));
    vectors.push_back(Chunk::allocate(to_size(order) * sizeof(double)));
    as_vector(vectors.back().as<double>()) = all.vectors.col(at);
  }
  if (all.converged) number_pairs(pairs);
  axes.verdicts.pairs = std::move(pairs);
}

/// The ranks that a swamped pair could take from the others are not known.
void withhold_swamped(Axes& axes) {
  Verdicts& verdicts = axes.verdicts;
  const auto is_exact = [](const Eigenpair& pair) { return pair.status == Status::exact; };
  if (std::ranges::all_of(verdicts.pairs, is_exact)) return;
  axes.note = too_small_beside_largest;
  verdicts.noise_floor = withdraw_swamped(verdicts.pairs);
  for (Eigenpair& pair : verdicts.pairs) {
    if (std::abs(pair.value) < verdicts.noise_floor) pair.rank = 0;
  }
}

}  // namespace

double Resolution::unit_factor(std::uint64_t id, double mean, double variance) const {
  const double spread = std::sqrt(std::max(variance, 0.0));
  const double least = roundings_of_constant * std::abs(shift(id) + mean) * rounding(id);
  return spread > least ? 1 / spread : 0;
}

void RangeCheck::add(double variance, double sum) {
  if (!std::isfinite(variance))
    throw InputError{"the squares of the values overflow; rescale them"};
  largest_ = std::max(largest_, variance);
  vanished_ |= variance < square(least_value) && sum != 0 && std::abs(sum) < least_value &&
               variance < std::sqrt(least_value) * std::abs(sum);
}

// Values whose squares vanish matter if they are scaled up, or if there are no others.
void RangeCheck::conclude(bool scaled) const {
  if (vanished_ && (scaled || largest_ < square(least_value)))
    throw InputError{"the squares of some values are too small for a double; rescale them"};
}

LongHermitian in_chunks(Hermitian matrix) {
  return {matrix.order, matrix.planes,
          [multiply = std::move(matrix.multiply)](const Chunk& x, const Chunk& y) {
            Eigen::Map<Vector> image = as_vector(y.as<double>());
            multiply(as_vector(x.as<double>()), image);
          }};
}

Axes exact_axes(const LongHermitian& covariance, const Vector& variances,
                const PairOptions& options, const Workspace& workspace) {
  const bool graded = suits_jacobi(variances, options);
  LongSpectrum spectrum = exact_spectrum(covariance, options, workspace, !graded);
  Axes axes{.verdicts = {judge_spectrum(spectrum)},
            .covariance = covariance.multiply,
            .interrupted = spectrum.interrupted};
  Pairs& pairs = axes.verdicts.pairs;
  if (spectrum.converged) number_pairs(pairs);
  if (graded && !spectrum.interrupted && std::ranges::any_of(pairs, is_swamped))
    solve_graded(covariance, options, axes, spectrum.vectors);
  if (pairs.empty() || pairs.front().rank > 0) {
    withhold_swamped(axes);
  } else {
    axes.verdicts.noise_floor = std::numeric_limits<double>::infinity();
    axes.note = lanczos_gave_up;
  }
  for (std::size_t at = 0; at < pairs.size(); ++at)
    axes.columns.push_back(
        {pairs[at].status == Status::unresolved ? Chunk{} : spectrum.vectors[at]});
  return axes;
}

}  // namespace weir
