#pragma once

#include <optional>

#include <weir/operators/eigen/sketch/linear_sketch.hpp>
#include <weir/operators/eigen/sketch/support_fit.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {

/// The decoder for exactly sparse vectors: the eigenpairs of M_S⁺ Ã M_S⁺ᴴ and the diagonal, which
/// is A on the support S. Unlike the sketch's own eigenvectors, they are not mixed with each other.
class Refit {
 public:
  Refit(const LinearSketch& sketch, std::vector<std::uint64_t> support);

  [[nodiscard]] const std::vector<std::uint64_t>& support() const { return fit_.keys(); }

  /// The answer, if the support explains the whole sketch up to rounding.
  [[nodiscard]] std::optional<Pairs> exhaustive_pairs(const PairOptions& options) const;

  /// `diagonal` starts with the entries of the support.
  [[nodiscard]] Spectrum spectrum(const VectorIn& diagonal, const LanczosOptions& options) const;

  /// A bound on ‖N z‖, where N is the noise that the fit has taken for entries of A.
  [[nodiscard]] double fitted_noise(const VectorIn& z) const;

 private:
  [[nodiscard]] PackedHermitian projected() const;

  const LinearSketch& sketch_;
  SupportFit fit_;
  Index planes_;
  double amplification_;
  double bias_ = 0;   // What a diagonal outside the support adds to each eigenvalue.
  double noise_ = 0;  // The spread of one entry of the sketch that the support does not explain.
};

}  // namespace weir
