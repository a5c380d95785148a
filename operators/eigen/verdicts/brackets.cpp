#include <algorithm>
#include <array>

#include <weir/operators/eigen/sketch/columns_of_m.hpp>
#include <weir/operators/eigen/verdicts/brackets.hpp>
#include <weir/operators/eigen/verdicts/estimate.hpp>

// An eigenvector u of A, spread out or not, gives the sketch a vector y = Mu with Rayleigh quotient
// λ ± √((2λ² + 2n) / m). The rest of the image of y is noise, of energy n and Rayleigh quotient τ.
// In the plane of those two the sketch is [λ √n; √n τ], so an eigenvalue x that it shows has
//
//     x ≥ λ + n / (x - τ).
//
// If the noise goes on in the same way, x = λ + s, where s (x - τ - s) = n (Baik, Ben Arous and
// Péché). Random columns of M, the decoys, show n and τ.
namespace weir {
namespace {

// A further random column falls short of all these only once in 16 times, and vectors with more
// coordinates vary less.
constexpr std::size_t decoys = 15;

// A Ritz value counts with its residual, so these decide only how sharp a ceiling is.
constexpr double ceiling_tolerance = 0.02;
constexpr Index ceiling_max_products = 40;

struct Decoy {
  double energy;    // n
  double quotient;  // τ

  /// n / (x - τ), for an eigenvalue of that size and sign. A coupling of √n pushes by no more.
  [[nodiscard]] double push(double x, double sign) const {
    const double distance = x - sign * quotient;
    return distance > std::sqrt(energy) ? energy / distance : std::sqrt(energy);
  }
};

/// The s of s (1 - s/x) = push, or all of x if that is within the noise.
double inflation(double x, double push) {
  return 4 * push < x ? 2 * push / (1 + std::sqrt(1 - 4 * push / x)) : x;
}

/// What the bulk of the sketch, beside the pairs that were seen, does to a random column of M.
Decoy try_decoy(const Hermitian& centred, const Measurement& measurement, const Spectrum& seen,
                std::uint64_t key) {
  Vector y = Vector::Zero(centred.size());
  measurement.for_each_tap(key, [&](Measurement::Tap tap) { y(tap.row) += tap.weight; });
  project_out(seen.vectors, centred.planes, y);
  Vector noise(y.size());
  centred.multiply(y, noise);
  noise -= y.dot(noise) * y;
  project_out(seen.vectors, centred.planes, noise);
  const double energy = noise.squaredNorm();
  noise.normalize();
  centred.multiply(noise, y);
  return {energy, noise.dot(y)};
}

}  // namespace

Brackets brackets_of(const Hermitian& centred, const Measurement& measurement, const Spectrum& seen,
                     double left_out, Which which) {
  const auto m = static_cast<double>(centred.order);
  std::array<Decoy, decoys> tried{};
  for (std::size_t at = 0; at < decoys; ++at)
    tried.at(at) = try_decoy(centred, measurement, seen, Random{0}.bits(at));
  const double distortion = margin * std::sqrt(2 / m);
  double energy = 0;
  for (const Decoy& decoy : tried) energy += decoy.energy / decoys;
  const double noise = distortion * std::sqrt(energy);

  const Vector sort_keys =
      seen.values.unaryExpr([&](double value) { return sort_key(value, which); });
  const Index count = sort_keys.size();
  Brackets brackets{Vector(count), Vector(count), Vector(count)};
  for (Index at = 0; at < count; ++at) {
    // Another eigenvalue μ couples to this one by μ / √m, and pushes it away. A cluster of s
    // spreads to 2√s such couplings, so they count double.
    const auto push = [&](const auto& others) {
      return repulsion(4 * others.cwiseAbs2() / m, (others.array() - sort_keys(at)).abs());
    };
    const double x = std::max(0.0, sort_keys(at));
    const double from_above = push(sort_keys.head(at));
    const double from_below = push(sort_keys.tail(count - at - 1));
    const double high = x + seen.residuals(at) + from_above;
    const double low = std::max(0.0, x - from_below);
    const auto pushes_at = [&](double size) {
      Vector pushes(decoys);
      std::ranges::transform(tried, pushes.begin(), [&](const Decoy& decoy) {
        return decoy.push(size, std::copysign(1.0, seen.values(at)));
      });
      return pushes;
    };
    // The vector that is seen averages over as many columns of M as it is spread over.
    const Vector pushes = pushes_at(low);
    const double peak = moduli_squared(seen.vectors.col(at), centred.order).squaredNorm();
    const double columns_share = peak * static_cast<double>(measurement.blocks()) + 1.0 / decoys;
    const double deviation =
        std::sqrt(columns_share * (pushes.array() - pushes.mean()).square().mean());
    const double least = low - inflation(low, pushes.mean() + margin * deviation) - noise;

    brackets.values(at) = x - inflation(x, pushes_at(x).mean()) + (from_above - from_below) / 2;
    brackets.lows(at) = std::max(0.0, least / (1 + distortion) - left_out);
    brackets.ceilings(at) =
        (high - std::min(pushes_at(high).minCoeff(), high / 2) + noise) / (1 - distortion) +
        left_out;
    brackets.crowded.push_back(from_above + from_below > distortion * x);
    if (at == 0) continue;
    brackets.values(at) = std::min(brackets.values(at), brackets.values(at - 1));
    brackets.lows(at) = std::min(brackets.lows(at), brackets.lows(at - 1));
    brackets.ceilings(at) = std::min(brackets.ceilings(at), brackets.ceilings(at - 1));
  }
  return brackets;
}

double ceiling_of(const LinearSketch& sketch, const DiagonalFit::Noise& diagonal, Which which) {
  const double on_diagonal = diagonal_ceiling(diagonal, 1);
  if (sketch.empty()) return on_diagonal;
  const Hermitian centred = sketch.centred();
  const Spectrum seen = extreme_eigenpairs(centred, {.count = 1,
                                                     .which = which,
                                                     .tolerance = ceiling_tolerance,
                                                     .max_products = ceiling_max_products,
                                                     .find_repeats = false});
  return brackets_of(centred, sketch.measurement(), seen, on_diagonal, which).ceilings(0);
}

// The largest of n normal errors is √(2 ln n) deviations.
double diagonal_ceiling(const DiagonalFit::Noise& noise, std::size_t entries) {
  const double deviations =
      std::max(margin, std::sqrt(2 * std::log(static_cast<double>(entries + 1))));
  return noise.largest_reading + deviations * std::sqrt(noise.variance);
}

}  // namespace weir
