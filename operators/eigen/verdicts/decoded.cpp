#include <weir/operators/eigen/verdicts/decoded.hpp>
#include <weir/operators/eigen/verdicts/estimate.hpp>

namespace weir {
namespace {

// A vector with more than half of its energy on one eigenvalue stands for no other.
constexpr double least_overlap = 0.5;
// A fit on heavy rows leaves the light ones out, which hold half of the energy in a star or any
// bipartite block. It needs half of the other half, and at most a fifth of it may be noise.
constexpr double least_fitted_share = 0.25;
constexpr double most_fitted_noise = 0.2;

}  // namespace

Decoded confirm(std::vector<std::uint64_t> keys, Matrix vectors, const Leading& leading,
                const WholeSketch& check, Which which) {
  const Leading other =
      find_leading(check.as_operator(), check.norm(), leading.spectrum.values.size(), which);
  const auto rows = static_cast<double>(check.sketch().rows());
  const Index count = vectors.cols();
  Decoded decoded{std::move(keys), std::move(vectors), Vector::Zero(count)};
  // What an eigenvalue is, once the inflation x = λ (1 + noise share) is taken out.
  const auto value = [](const Leading& of, Index at) {
    return of.spectrum.values(at) / (1 + of.noise_share(at));
  };
  for (Index at = 0; at < count; ++at) {
    const Vector y = check.sketch().measure(decoded.keys, decoded.vectors.col(at)).normalized();
    // Each sketch distorts by at most √(2/m) for the m of the check, which is the smaller.
    const double window = margin * std::sqrt(4 / rows) * std::abs(value(leading, at));
    double share = 0;
    for (Index match = 0; match < other.significant; ++match) {
      if (std::abs(value(other, match) - value(leading, at)) > window) continue;
      share += product_squared(other.spectrum.vectors.col(match), y, other.planes) /
               (1 - other.noise_share(match));
    }
    // An overlap κ is read with a variance of 4κ(1 - κ)/m, which is at most 1/m.
    if (share - margin / std::sqrt(rows) > least_overlap) decoded.shares(at) = std::min(share, 1.0);
  }
  return decoded;
}

// y = M_S x + w, where w has the same variance σ² in each row. The fit then has σ² tr(G⁻¹) of
// noise.
Decoded fit_each(const SupportFit& fit, const Leading& leading) {
  const auto free_rows = static_cast<double>(fit.columns().rows() - fit.size());
  const double amplification = fit.amplification();
  Decoded decoded{fit.keys(), Matrix(leading.planes * fit.size(), leading.significant),
                  Vector::Zero(leading.significant)};
  for (Index at = 0; at < leading.significant; ++at) {
    const auto y = leading.spectrum.vectors.col(at);
    decoded.vectors.col(at) = fit.fit(y);
    const double energy = decoded.vectors.col(at).squaredNorm();
    const double noise = fit.residual(y).squaredNorm() / free_rows * amplification;
    const double share = (energy - noise) / (1 - leading.noise_share(at));
    if (share >= least_fitted_share && noise <= most_fitted_noise * energy)
      decoded.shares(at) = std::min(share, 1.0);
  }
  return decoded;
}

Verdicts judge_decoded(const Decoded& decoded, const Vector& seen, const Brackets& brackets,
                       double centre, const PairOptions& options) {
  // Ranks are known down to the last gap above which every eigenvalue is confirmed.
  Index certain = 0;
  for (Index at = 0; at < std::min(decoded.shares.size(), seen.size() - 1); ++at) {
    if (decoded.shares(at) == 0) break;
    if (brackets.lows(at) > brackets.ceilings(at + 1)) certain = at + 1;
  }
  Verdicts verdicts{.noise_floor = brackets.ceilings(certain)};
  for (Index at = 0; at < decoded.shares.size() && verdicts.pairs.size() < options.count; ++at) {
    const double sign = std::copysign(1.0, seen(at));
    const Interval range{brackets.lows(at), brackets.ceilings(at)};
    const double value = std::clamp(brackets.values(at), range.low, range.high);
    const double error = range.reach_from(value);
    const bool in_continuum = at >= certain && brackets.crowded[to_size(at)];
    if (decoded.shares(at) == 0 || in_continuum ||
        error > widest_error * (value - std::max(0.0, sign * centre))) {
      if (at >= certain) continue;
      verdicts.noise_floor = std::max(verdicts.noise_floor, range.high);
      verdicts.pairs.emplace_back();
      continue;
    }
    Eigenpair pair = sparse_pair(Status::resolved, sign * value, error, decoded.keys,
                                 decoded.vectors.col(at), options.listed());
    for (std::vector<double>* weights : {&pair.weights, &pair.weights_imag})
      as_vector(std::span{*weights}) *= std::sqrt(decoded.shares(at));
    pair.captured *= decoded.shares(at);
    if (at < certain) pair.rank = to_size(at) + 1;
    verdicts.pairs.push_back(std::move(pair));
  }
  return verdicts;
}

}  // namespace weir
