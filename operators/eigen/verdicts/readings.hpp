#pragma once

#include <optional>
#include <vector>

#include <weir/operators/eigen/sketch/linear_sketch.hpp>
#include <weir/operators/eigen/verdicts/estimate.hpp>

namespace weir {

/// What a solver puts forward: orthonormal eigenvectors z of a known matrix K, with their values θ,
/// in the order of the answer. The matrix is A = K + X.
struct Trials {
  std::span<const std::uint64_t> keys;
  const Matrix& vectors;
  const Vector& values;
};

/// What is known of X z for one trial vector.
struct Reading {
  Interval along;            ///< Holds zᴴXz.
  double across = 0;         ///< At least r² = ‖Xz‖² - (zᴴXz)², the squared residual.
  double likely_across = 0;  ///< The best guess of r².
  double likely_shift = 0;   ///< The best guess of λ - θ.
  /// Holds λ - θ, unless an eigenvalue that is missing lies near θ and is coupled to z.
  std::optional<Interval> lone_shift{};
  double resonant_shift = 0;  ///< The likely |λ - θ| if one does.

  /// For a part of X z of at most that length, which the sketch cannot see.
  void widen(double unseen) {
    along = {along.low - unseen, along.high + unseen};
    across = square(std::sqrt(across) + unseen);
    if (lone_shift) lone_shift = {lone_shift->low - unseen, lone_shift->high + unseen};
  }
};

struct Readings {
  std::vector<Reading> each;
  Matrix couplings;  ///< The expected |zᵢᴴ X zⱼ|².
};

/// The part of X that is on its diagonal and not in its sketch.
struct DiagonalApart {
  Vector entries;  ///< For the keys of the trials.
  DiagonalFit::Noise noise;
};

/// Estimates with known variance, from a sketch of X that the trials do not depend on.
Readings read_remainder(const LinearSketch& remainder, const DiagonalApart& diagonal,
                        const Trials& trials);

/// The same from a sketch of A, for K = Σ θ z zᴴ. `diagonal` is what that sketch keeps apart, if it
/// does.
Readings read_whole(const LinearSketch& sketch, std::optional<DiagonalApart> diagonal,
                    const Trials& trials);

}  // namespace weir
