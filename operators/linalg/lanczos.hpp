#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include <weir/engine/random.hpp>
#include <weir/engine/workspace.hpp>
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

/// The same for vectors that may lie in scratch, if it `takes_scratch`. It does unless two of them
/// fit in memory.
struct LongHermitian {
  Index order;
  Index planes;
  std::function<void(const Chunk& x, const Chunk& y)> multiply;
  bool takes_scratch = false;
};

inline constexpr double usual_tolerance = 1e-11;
/// Values and residuals below this share of the largest eigenvalue are rounding.
inline constexpr double least_resolution = 32 * std::numeric_limits<double>::epsilon();

constexpr Index least_basis(Index count) { return count + 10; }
constexpr Index usual_basis(Index count) { return std::max(2 * count + 1, count + 14); }

/// The projected matrix, its eigenvectors in two orders, twice that for LAPACK's work, and the
/// copies that a restart and BLAS make.
constexpr std::size_t projection_bytes(Index basis) {
  return 8 * to_size(basis * basis) * sizeof(double);
}

struct LanczosOptions {
  Index count;
  Which which = Which::largest;
  /// The residual to reach, relative to each eigenvalue.
  double tolerance = usual_tolerance;
  /// How many of the last pairs are wanted only for their rough place in the spectrum.
  Index rough = 0;
  /// Products after which a search ends with what it has; at least eight for each pair.
  Index max_products = 5000;
  /// Search again beside the vectors found, since one Krylov space can miss repeated eigenvalues.
  bool find_repeats = true;
  /// Bytes that may go to a dense solve, should Lanczos stall on a cluster.
  std::size_t dense_bytes = 0;
  /// Vectors between restarts; 0 takes the usual number.
  Index basis = 0;
  /// Bytes of the workspace that the basis leaves alone.
  std::size_t keep_free = 0;
  /// See bring_to_own_precision().
  bool own_precision = false;
  /// Told after each product how many there have been, and how many pairs have converged. If it
  /// returns false, the search ends with what it has, or throws Interrupted if that is too little.
  std::function<bool(Index products, Index converged)> watch{};

  [[nodiscard]] Index basis_size() const { return basis > 0 ? basis : usual_basis(count); }
};

/// In the order of the answer. There are fewer than asked for only if the order is smaller.
struct Spectrum {
  Vector values;
  Matrix vectors;
  Vector residuals;
  bool converged = true;
  std::vector<bool> precise{};  ///< Only with `own_precision`, and if it has converged.
};

struct LongSpectrum {
  Vector values;
  Vector residuals;
  std::vector<Chunk> vectors{};
  bool converged = true;
  bool interrupted = false;
  std::vector<bool> precise{};
  /// No value is known better than this, whatever its residual: it is the rounding of ‖A‖.
  double resolution = 0;
  /// For each pair, whether an eigenvalue that is not listed equals it. Only a dense solve tells.
  std::vector<bool> has_unlisted_twin{};
};

Spectrum extreme_eigenpairs(const Hermitian& matrix, const LanczosOptions& options);
LongSpectrum extreme_eigenpairs(const LongHermitian& matrix, const LanczosOptions& options,
                                const Workspace& workspace);

/// The most vectors that extreme_eigenpairs holds at once.
Index lanczos_vectors(Index count);

/// Removes from `x` its parts along orthonormal vectors, with complex coefficients if `planes`
/// is 2.
void project_out(const MatrixIn& basis, Index planes, Vector& x);

/// |aᴴb|²
double product_squared(const VectorIn& a, const VectorIn& b, Index planes);

/// Independent entries of mean 0 and variance 1.
Vector random_vector(Index size, Random random);

}  // namespace weir
