#include <weir/operators/eigen/sketch/leading.hpp>

namespace weir {
namespace {

// Far below the distortion of any sketch, √(2/m).
constexpr double leading_tolerance = 5e-3;
constexpr Index leading_max_products = 80;
// The largest eigenvalue of noise lies a little beyond its edge. One that passes for significant
// only costs a decoding.
constexpr double beyond_the_edge = 1.1;
// Energies are differences of squares, so their roots are good to about √ε of the norm.
constexpr double rounding_share = 1e-7;

}  // namespace

// An eigenvalue λ shows as x = λ + edge² / 4λ, and the share is (edge / 2λ)².
double Leading::noise_share(Index at) const {
  const double x = std::abs(spectrum.values(at));
  return square(edges(at) / (x + std::sqrt(std::max(0.0, square(x) - square(edges(at))))));
}

Leading find_leading(const Hermitian& sketch, double norm, Index count, Which which) {
  Leading leading{extreme_eigenpairs(sketch, {.count = count,
                                              .which = which,
                                              .tolerance = leading_tolerance,
                                              .max_products = leading_max_products,
                                              .find_repeats = false}),
                  sketch.planes};
  leading.edges.resize(leading.spectrum.values.size());
  double energy = square(norm);
  for (Index at = 0; at < leading.edges.size(); ++at) {
    const double value = leading.spectrum.values(at);
    energy = std::max(0.0, energy - square(value));
    leading.edges(at) = 2 * std::sqrt(energy / static_cast<double>(sketch.order));
    const double least = std::max(beyond_the_edge * leading.edges(at), rounding_share * norm);
    if (at == leading.significant && sort_key(value, which) > least) ++leading.significant;
  }
  return leading;
}

}  // namespace weir
