#include <algorithm>
#include <numeric>

#include <weir/operators/eigen/sketch/whole_sketch.hpp>
#include <weir/operators/eigen/verdicts/brackets.hpp>

namespace weir {

WholeSketch::WholeSketch(const LinearSketch& sketch, Restored restored)
    : sketch_{sketch},
      restored_{std::move(restored)},
      columns_{columns_of(sketch.measurement(), restored_.keys)} {}

WholeSketch::Restored WholeSketch::choose(std::span<const std::uint64_t> keys,
                                          const DiagonalFit& diagonal, std::size_t most) {
  const Vector sizes = diagonal.values().cwiseAbs();
  std::vector<Index> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, sizes);

  // An entry below those that may hide outside the fit would add noise, and lower no ceiling.
  DiagonalFit::Noise rest = diagonal.noise();
  Restored restored;
  for (const Index at : order) {
    if (restored.keys.size() == most || sizes(at) <= rest.largest_reading) {
      rest.largest_reading = std::max(rest.largest_reading, sizes(at));
      break;
    }
    restored.keys.push_back(keys[to_size(at)]);
    restored.entries.push_back(diagonal.values()(at));
  }
  restored.left_out = diagonal_ceiling(rest, keys.size());
  return restored;
}

double WholeSketch::norm() const {
  return std::hypot(sketch_.norm(), as_vector(restored_.entries).stableNorm());
}

Hermitian WholeSketch::as_operator() const {
  const Hermitian rest = sketch_.centred();
  const auto entries = as_vector(restored_.entries);
  const double bias = entries.sum() / static_cast<double>(rest.order);
  return {rest.order, rest.planes, [this, rest, entries, bias](const VectorIn& x, VectorOut y) {
            rest.multiply(x, y);
            const Matrix scaled =
                entries.asDiagonal() * (columns_.transpose() * by_plane(x, rest.order));
            y += Matrix{columns_ * scaled}.reshaped() - bias * x;
          }};
}

}  // namespace weir
