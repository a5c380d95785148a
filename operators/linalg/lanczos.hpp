#pragma once

#include <functional>

#include <weir/engine/random.hpp>
#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/linalg/which.hpp>

namespace weir {

/// A Hermitian matrix, known by its products. A complex vector is its real parts followed by its
/// imaginary parts: two planes. That makes the operator real and symmetric, and lets one piece of
/// code serve real and complex matrices.
struct Hermitian {
  Index order;
  Index planes;
  std::function<void(const VectorIn& x, VectorOut y)> multiply;

  [[nodiscard]] Index size() const { return order * planes; }
};

struct LanczosOptions {
  Index count;
  Which which = Which::largest;
  /// The residual to reach, relative to each eigenvalue.
  double tolerance = 1e-11;
  /// How many of the last pairs are wanted only for their rough place in the spectrum.
  Index rough = 0;
  /// Products after which a search ends with what it has; at least eight for each pair.
  Index patience = 5000;
  /// Search again beside the vectors found, since one Krylov space can miss repeated eigenvalues.
  bool find_repeats = true;
  /// Bytes that may go to a dense solve, should Lanczos stall on a cluster.
  std::size_t dense_bytes = 0;
};

/// In the order of merit. There are fewer than asked for only if the order is smaller.
struct Spectrum {
  Vector values;
  Matrix vectors;
  Vector residuals;
  bool converged = true;
};

Spectrum extreme_eigenpairs(const Hermitian& matrix, const LanczosOptions& options);

/// Products to wait for, if each takes about `work` operations: a few seconds' worth, but never
/// too few for a hard spectrum.
inline Index patience(std::size_t work) {
  return std::clamp<Index>(to_index(20'000'000'000 / (work + 1)), 2000, 20'000);
}

/// The most vectors that extreme_eigenpairs holds at once.
Index lanczos_vectors(Index count);

/// Removes from `x` its parts along orthonormal vectors, with complex coefficients if `planes`
/// is 2.
void project_out(const MatrixIn& basis, Index planes, Vector& x);

/// Independent entries of mean 0 and variance 1.
Vector random_vector(Index size, Random random);

}  // namespace weir
