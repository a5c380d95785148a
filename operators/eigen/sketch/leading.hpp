#pragma once

#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// The leading eigenpairs of a sketch.
struct Leading {
  Spectrum spectrum;
  Index planes;
  /// For each, the edge 2‖A‖_F / √m of the noise that the smaller ones make.
  Vector edges{};
  Index significant = 0;  ///< How many stand above their edge.

  /// The share of the energy of an eigenvector that is not M u.
  [[nodiscard]] double noise_share(Index at) const;
};

/// `norm` is the sketch's Frobenius norm.
Leading find_leading(const Hermitian& sketch, double norm, Index count, Which which);

}  // namespace weir
