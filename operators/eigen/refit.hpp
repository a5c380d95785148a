#pragma once

#include <weir/operators/eigen/linear_sketch.hpp>
#include <weir/operators/eigen/support_fit.hpp>
#include <weir/operators/eigen/verdict.hpp>

namespace weir {

/// The decoder for exactly sparse vectors: the eigenpairs of M_S⁺ Ã M_S⁺ᴴ, which is A on the
/// support S. Unlike the sketch's own eigenvectors, they are not mixed with each other.
class Refit {
 public:
  Refit(const LinearSketch& sketch, std::vector<std::uint64_t> support);

  /// The support explains the whole sketch, up to rounding.
  [[nodiscard]] bool exhaustive() const { return exhaustive_; }
  [[nodiscard]] const std::vector<std::uint64_t>& support() const { return fit_.keys(); }
  [[nodiscard]] double noise_floor() const;

  [[nodiscard]] Pairs pairs(const PairOptions& options) const;

 private:
  [[nodiscard]] PackedHermitian projected() const;
  [[nodiscard]] Eigenpair judge(double value, const VectorIn& vector, double residual,
                                const PairOptions& options) const;

  const LinearSketch& sketch_;
  SupportFit fit_;
  Index planes_;
  double bias_ = 0;   // What the diagonal outside the support adds to each eigenvalue.
  double noise_ = 0;  // The spread of one entry of the sketch that the support does not explain.
  double amplification_ = 0;  // The trace of G⁻¹.
  bool exhaustive_ = false;
};

}  // namespace weir
