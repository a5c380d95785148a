#pragma once

#include <algorithm>
#include <cmath>

#include <weir/operators/distinct_count.hpp>
#include <weir/operators/linalg/dense.hpp>

// docs/methods.md derives the formulas in this folder, under "Verdicts".
namespace weir {

/// Standard deviations of margin. An interval rests on four one-sided statements, each of which
/// may fail 1.25% of the time: both sides of zᴴAz, the residual, and the ceiling.
inline constexpr double margin = 2.24;

/// What an estimate of a number of rows or positions is multiplied by, to be enough.
inline constexpr double count_margin = 1 + margin * DistinctCount::relative_error;

struct Interval {
  double low = 0;
  double high = 0;

  static Interval around(double centre, double radius) {
    return {centre - radius, centre + radius};
  }

  [[nodiscard]] double width() const { return high - low; }

  /// Widened about its middle, if it is narrower.
  [[nodiscard]] Interval at_least(double least_width) const {
    return around((low + high) / 2, std::max(std::abs(width()), least_width) / 2);
  }

  /// Moved into `outer`, and cut to fit only if it is the wider. Their intersection could be a
  /// sliver, just when the noise has put this one far off.
  [[nodiscard]] Interval moved_into(const Interval& outer) const {
    if (width() >= outer.width()) return outer;
    const double start = std::clamp(low, outer.low, outer.high - width());
    return {start, start + width()};
  }

  /// The least error with which `value` covers it.
  [[nodiscard]] double reach_from(double value) const {
    return std::max(high - value, value - low);
  }
};

/// A reading less its noise, or zero where it is within that: the garrote, x (1 - noise² / x²)₊.
inline double significant_part(double reading, double noise) {
  return std::abs(reading) > noise ? reading - square(noise) / reading : 0;
}

/// How far an eigenvalue is pushed by others at those distances, with those squared couplings: the
/// root of δ = Σ bⱼ² / (gⱼ + δ). It is Σ bⱼ² / gⱼ for distant ones, and √Σ bⱼ² in a tight cluster.
inline double repulsion(const VectorIn& couplings, const VectorIn& gaps) {
  constexpr int halvings = 40;
  Interval root{0, std::sqrt(couplings.sum())};
  for (int step = 0; step < halvings && root.high > 0; ++step) {
    const double middle = (root.low + root.high) / 2;
    if ((couplings.array() / (gaps.array().max(0) + middle)).sum() > middle) {
      root.low = middle;
    } else {
      root.high = middle;
    }
  }
  return root.high;
}

}  // namespace weir
