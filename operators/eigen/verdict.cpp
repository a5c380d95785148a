#include <algorithm>
#include <complex>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/operators/eigen/verdict.hpp>

namespace weir {
namespace {

// The largest noise eigenvalue lies a little beyond the edge now and then.
constexpr double outlier_margin = 1.2;

}  // namespace

Eigenpair sparse_pair(Status status, double value, double error,
                      std::span<const std::uint64_t> keys, const VectorIn& vector,
                      std::size_t sparsity) {
  Eigenpair pair{.status = status, .value = value, .value_error = error};
  if (status == Status::unresolved) return pair;
  const Index size = std::ssize(keys);
  const bool complex = vector.size() > size;
  const auto coordinate = [&](Index at) {
    return std::complex{vector(at), complex ? vector(size + at) : 0};
  };
  std::vector<Index> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const auto last = order.begin() + to_index(std::min(sparsity, order.size()));
  std::ranges::partial_sort(order, last, std::greater{},
                            [&](Index at) { return std::pair{std::norm(coordinate(at)), -at}; });

  const std::complex largest = coordinate(order.front());
  const std::complex turn = std::conj(largest) / (std::abs(largest) * vector.norm());
  for (const Index at : std::span{order.begin(), last}) {
    const std::complex weight = turn * coordinate(at);
    if (std::abs(weight) <= negligible_weight) break;
    pair.ids.push_back(keys[to_size(at)]);
    pair.weights.push_back(weight.real());
    if (complex) pair.weights_imag.push_back(at == order.front() ? 0 : weight.imag());
    pair.captured += std::norm(weight);
  }
  pair.captured = std::min(pair.captured, 1.0);
  return pair;
}

Eigenpair judge_residual(const Vector& values, double residual, Index at, Status status,
                         bool converged, double error, double widest) {
  // A residual bounds the distance to an eigenvalue, and the rest is the rounding of sums.
  const double bound =
      error + residual + 32 * std::numeric_limits<double>::epsilon() * values.cwiseAbs().maxCoeff();
  const double value = converged && std::abs(values(at)) <= error + 2 * residual ? 0 : values(at);
  if (!converged)
    status = bound <= widest * std::abs(value) ? Status::resolved : Status::unresolved;
  return {.status = status, .value = value, .value_error = bound + std::abs(value - values(at))};
}

Pairs exact_pairs(const Spectrum& spectrum, std::span<const std::uint64_t> keys,
                  const PairOptions& options, Status status, double error) {
  Pairs pairs;
  for (Index at = 0; at < std::min(spectrum.values.size(), to_index(options.count)); ++at) {
    const Eigenpair verdict = judge_residual(spectrum.values, spectrum.residuals(at), at, status,
                                             spectrum.converged, error, widest_stalled_error);
    pairs.push_back(sparse_pair(verdict.status, verdict.value, verdict.value_error, keys,
                                spectrum.vectors.col(at), options.sparsity));
  }
  return pairs;
}

double noise_floor(double norm, std::size_t rows) {
  if (!(norm == 0 || (norm > 1e-140 && norm < 1e140))) {
    throw InputError{
        "the matrix's norm is outside 1e-140 to 1e140, the range that can be sketched; rescale it"};
  }
  return 2 * norm / std::sqrt(static_cast<double>(rows));
}

double remove_inflation(double seen, double floor) {
  return (seen + std::copysign(std::sqrt(std::max(0.0, square(seen) - square(floor))), seen)) / 2;
}

void add_unexplained(Pairs& pairs, const Hermitian& remainder, double norm,
                     const PairOptions& options) {
  rank_pairs(pairs, options);
  const double floor = noise_floor(norm, to_size(remainder.order));
  // Nothing in the remainder can come before the last pair if its whole norm does not.
  double last =
      pairs.size() < options.count ? 0 : std::max(0.0, merit(pairs.back().value, options.which));
  if (norm <= last || norm == 0) return;
  LanczosOptions search{
      .count = 1, .which = options.which, .tolerance = 0.05, .patience = 60, .find_repeats = false};
  const auto stands_out = [&](double value) {
    return merit(value, options.which) > outlier_margin * floor &&
           merit(remove_inflation(value, floor), options.which) > last;
  };
  if (!stands_out(extreme_eigenpairs(remainder, search).values(0))) return;
  search.count = to_index(options.count);
  for (const double value : extreme_eigenpairs(remainder, search).values) {
    if (stands_out(value)) pairs.push_back({.value = remove_inflation(value, floor)});
  }
  rank_pairs(pairs, options);
}

bool is_reported(const Eigenpair& pair, const PairOptions& options) {
  if (pair.status != Status::resolved) return pair.status == Status::exact;
  return !options.tolerance || pair.value == 0 ||
         pair.value_error <= *options.tolerance * std::abs(pair.value);
}

void rank_pairs(Pairs& pairs, const PairOptions& options) {
  std::ranges::stable_sort(pairs, std::greater{},
                           [&](const Eigenpair& pair) { return merit(pair.value, options.which); });
  if (pairs.size() > options.count) pairs.resize(options.count);
}

bool better_supported(const Pairs& a, const Pairs& b) {
  // A resolved pair counts for between three quarters and one.
  const auto support = [](const Pairs& pairs) {
    double sum = 0;
    for (const Eigenpair& pair : pairs) {
      if (pair.status != Status::unresolved)
        sum += pair.value == 0 ? 1 : 1 - pair.value_error / std::abs(pair.value);
    }
    return sum;
  };
  return support(a) > support(b);
}

void check_options(const PairOptions& options) {
  if (options.count == 0 || options.count > most_pairs)
    throw OptionError{fmt::format("the number of pairs must be from 1 to {}", most_pairs)};
  if (options.sparsity == 0) throw OptionError{"the sparsity must be at least 1"};
  if (options.tolerance && !(*options.tolerance >= 1e-15 && *options.tolerance <= 0.1))
    throw OptionError{"the tolerance must be from 1e-15 to 0.1"};
}

}  // namespace weir
