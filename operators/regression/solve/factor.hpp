#pragma once

#include <optional>

#include <weir/operators/regression/solve/model.hpp>

namespace weir {

/// The triangular factor R of a model's columns, leaving out those that earlier ones explain.
class Factor {
 public:
  /// In double precision. Gives nothing unless the columns, scaled to unit length, have no
  /// eigenvalue below `least_eigenvalue`.
  static std::optional<Factor> if_well_conditioned(const Gram& gram, const Model& model,
                                                   double least_eigenvalue);

  /// In double-double precision if need be, for a Gram matrix that is as accurate.
  static Factor of(const Gram& gram, const Model& model);

  /// (RᵀR)⁻¹ x, with zeros for the aliased columns.
  [[nodiscard]] Vector solve(const Vector& x) const;

  /// The condition number of the columns after the first `skipped` are projected out, and scaling.
  [[nodiscard]] double condition_number(Index skipped) const;

  [[nodiscard]] Index rank() const { return std::ssize(kept); }

  std::vector<Index> kept;
  Matrix r;
  /// For a column that is aliased within coarse rounding, the squared length that this can leave.
  std::map<Index, double> coarse_floors;
};

struct Solution {
  Vector beta;  ///< Zero for aliased columns.
  double rss = 0;
  /// A v with X v = 0 that involves every aliased column, or nothing if none is. Its length is such
  /// that |xᵀv| > 1 for a row x outside the span of those fitted.
  Vector null_direction{};
};

/// Solves with the factor, and refines with residuals that do not share its rounding, until a step
/// lowers the loss by less than `tolerance` of it.
Solution solve_refined(const Factor& factor, const Model& model, const Gram& gram,
                       const SlotProducts& products, double tolerance);

}  // namespace weir
