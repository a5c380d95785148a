#pragma once

#include <array>

#include <weir/operators/linalg/basis.hpp>
#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// The Lanczos recurrence on a basis, with partial reorthogonalisation (Simon, 1984): it bounds how
/// far each new column leans towards the earlier ones, and reads them all only when that is too
/// far.
class Krylov {
 public:
  Krylov(const LongHermitian& matrix, Index capacity, const Workspace& workspace,
         std::size_t keep_free);

  /// What the owner of the search knows about it, for the bound.
  struct Guide {
    double allowed_overlap = 0;
    /// The first columns are eigenvectors so dominant that they are taken off in every step.
    Index outliers = 0;
    /// The largest eigenvalue in size beside those, or 0 if that is not known.
    double inner_norm = 0;
    /// What the residuals of the locked columns add to each step.
    double leak = 0;
  };

  struct Step {
    double diagonal;
    double length;  ///< Of what was new, or 0 if the columns so far are a closed space.
  };

  /// Makes column `at` of the product with the one before. That lies mostly along the `recent`
  /// ones, with `coupling` along those before the last.
  Step extend(Index at, Index recent, double coupling);

  /// Makes column `at` the unit start of a new search, at right angles to those before it.
  void start(Index at, bool random);

  /// The Rayleigh quotient of column `at`, and its residual. Column `spare` is overwritten.
  Step measure(Index at, Index spare);

  /// What the matrix is divided by, so that squares neither overflow nor vanish.
  [[nodiscard]] double scale() const { return scale_; }

  Basis basis;
  Guide guide;
  double norm = 0;  ///< Of the scaled matrix, from below.

 private:
  void multiply(Index from, Index to);
  /// Returns the length that is left, and gives up once that is `negligible`.
  double orthogonalize(Index at, double negligible);

  const LongHermitian& matrix_;
  double scale_ = 0;
  std::array<double, 2> overlap_{};  // Bounds for the last two columns.
  double worst_overlap_ = 0;         // Within the basis.
  std::uint64_t starts_ = 0;
};

[[noreturn]] void throw_overflow();

}  // namespace weir
