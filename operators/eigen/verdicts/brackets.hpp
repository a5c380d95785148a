#pragma once

#include <weir/operators/eigen/sketch/linear_sketch.hpp>

namespace weir {

/// What a sketch's own eigenvalues say of the sort_keys of the first eigenvalues of the matrix.
struct Brackets {
  Vector values;
  /// They hold only for an eigenvalue that a decoded vector confirms, since heavy rows that share a
  /// bucket can make one up. They are 0 within the noise.
  Vector lows;
  Vector ceilings;  ///< They hold whatever the eigenvectors are.
  /// Whether its neighbours push it by more than the sketch distorts it, and so mix with it.
  std::vector<bool> crowded{};
};

/// `centred` is the sketch by `measurement` less its bias, and `seen` its leading pairs. The matrix
/// may have a further part of 2-norm `left_out`.
Brackets brackets_of(const Hermitian& centred, const Measurement& measurement, const Spectrum& seen,
                     double left_out, Which which);

/// The first ceiling of all that is in a sketch, with the diagonal beside it.
double ceiling_of(const LinearSketch& sketch, const DiagonalFit::Noise& diagonal, Which which);

/// The largest error among that many diagonal entries, and any entry outside the fit.
double diagonal_ceiling(const DiagonalFit::Noise& noise, std::size_t entries);

}  // namespace weir
