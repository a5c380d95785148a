#include <algorithm>
#include <complex>
#include <limits>
#include <numeric>
#include <tuple>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {
namespace {

constexpr double rounding_of_sums = 32 * std::numeric_limits<double>::epsilon();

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
  const double bound = error + residual + rounding_of_sums * values.cwiseAbs().maxCoeff();
  const double value = converged && std::abs(values(at)) <= error + 2 * residual ? 0 : values(at);
  if (!converged)
    status = bound <= widest * std::abs(value) ? Status::resolved : Status::unresolved;
  return {.status = status, .value = value, .value_error = bound + std::abs(value - values(at))};
}

Eigenpair judge_precision(double value, double error, bool precise) {
  return {
      .status = precise ? Status::exact : Status::resolved, .value = value, .value_error = error};
}

Vector cluster_errors(const LongSpectrum& spectrum) {
  const Vector& values = spectrum.values;
  const Vector& residuals = spectrum.residuals;
  const std::vector<bool>& precise = spectrum.precise;
  Vector errors = residuals;
  for (Index first = 0, last = 1; first < values.size(); first = last++) {
    const auto error = [&] { return residuals.segment(first, last - first).stableNorm(); };
    // A pair that is swamped says nothing about its precise neighbours.
    while (last < values.size() &&
           (precise.empty() || (precise[to_size(last)] && precise[to_size(first)])) &&
           std::abs(values(last) - values(last - 1)) <= error() + residuals(last))
      ++last;
    errors.segment(first, last - first).setConstant(error());
  }
  return errors;
}

Pairs judge_spectrum(const LongSpectrum& spectrum, Status status) {
  const Vector errors =
      status == Status::exact && spectrum.converged ? cluster_errors(spectrum) : spectrum.residuals;
  const double widest = spectrum.interrupted ? widest_error : widest_stalled_error;
  Pairs pairs;
  for (Index at = 0; at < spectrum.values.size(); ++at) {
    pairs.push_back(
        spectrum.precise.empty()
            ? judge_residual(spectrum.values, errors(at), at, status, spectrum.converged, 0, widest)
            : judge_precision(spectrum.values(at), errors(at), spectrum.precise[to_size(at)]));
    if (pairs.back().status == Status::exact && !spectrum.has_unlisted_twin.empty())
      pairs.back().repeated = spectrum.has_unlisted_twin[to_size(at)];
  }
  return pairs;
}

double withdraw_swamped(Pairs& pairs) {
  Verdicts verdicts;
  for (Eigenpair& pair : pairs) {
    if (pair.status == Status::resolved &&
        !(pair.value_error <= widest_error * std::abs(pair.value)))
      verdicts.withdraw(pair);
  }
  return verdicts.noise_floor;
}

void mark_repeats(Pairs& pairs) {
  for (Eigenpair& pair : pairs) {
    pair.repeated |= std::ranges::any_of(pairs, [&](const Eigenpair& other) {
      return &other != &pair && pair.status == Status::exact && other.status == Status::exact &&
             std::abs(pair.value - other.value) <= pair.value_error + other.value_error;
    });
  }
}

Pairs exact_pairs(const Spectrum& spectrum, std::span<const std::uint64_t> keys,
                  const PairOptions& options, Status status, double error) {
  Pairs pairs;
  for (Index at = 0; at < std::min(spectrum.values.size(), to_index(options.count)); ++at) {
    const Eigenpair verdict =
        spectrum.precise.empty()
            ? judge_residual(spectrum.values, spectrum.residuals(at), at, status,
                             spectrum.converged, error, widest_stalled_error)
            : judge_precision(spectrum.values(at), spectrum.residuals(at),
                              spectrum.precise[to_size(at)]);
    pairs.push_back(sparse_pair(verdict.status, verdict.value, verdict.value_error, keys,
                                spectrum.vectors.col(at), options.listed()));
  }
  if (spectrum.converged) number_pairs(pairs);
  return pairs;
}

void number_pairs(Pairs& pairs) {
  for (std::size_t at = 0; at < pairs.size(); ++at) pairs[at].rank = at + 1;
}

void Verdicts::withdraw(Eigenpair& pair) {
  noise_floor = std::max(noise_floor, std::abs(pair.value) + pair.value_error);
  pair = {};
}

void hold_to_tolerance(Verdicts& verdicts, const PairOptions& options) {
  for (Eigenpair& pair : verdicts.pairs) {
    if (pair.status != Status::resolved || !options.tolerance || pair.value == 0 ||
        pair.value_error <= *options.tolerance * std::abs(pair.value))
      continue;
    verdicts.withdraw(pair);
  }
}

void advise(Eigenpairs& result, const ExactNeeds& needs, std::size_t memory) {
  result.exact_needs = needs;
  for (Eigenpair& pair : result.pairs) {
    if (pair.status == Status::unresolved) pair.memory_to_resolve = memory;
  }
}

bool better_supported(const Verdicts& a, const Verdicts& b, double allowance) {
  const auto support = [](const Pairs& pairs, double scale) {
    std::size_t reported = 0;
    std::size_t ranked = 0;
    double errors = 0;
    for (const Eigenpair& pair : pairs) {
      if (pair.status == Status::unresolved) continue;
      ++reported;
      if (pair.rank > 0) ++ranked;
      if (pair.value != 0) errors += pair.value_error / std::abs(pair.value);
    }
    return std::tuple{reported, ranked, -errors * scale};
  };
  return support(a.pairs, 1) > support(b.pairs, allowance);
}

}  // namespace weir
