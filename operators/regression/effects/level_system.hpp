#pragma once

#include <weir/operators/regression/effects/level_graph.hpp>

namespace weir {

/// S α = b, where S = DᵀW M D. D has the indicators of the levels, W the weights, and M takes out
/// the means of the eliminated groups. S is singular, but the α that is found gives the one M D α.
/// A vector over the levels is a row of a matrix, which has a column for each.
class LevelSystem {
 public:
  LevelSystem(const EffectIndex& index, const Workspace& workspace)
      : index_{index}, workspace_{workspace} {}

  /// Replaces each row of `sides`, b = DᵀW M z, by its α. `squares` has each zᵀW M z. The error of
  /// M (z - D α) ends below `tolerance` times its length, or where rounding stops it. Returns the
  /// most iterations that one took.
  std::size_t solve(Matrix& sides, const Vector& squares, double tolerance);

  /// A random α for which M D α = 0.
  [[nodiscard]] Eigen::RowVectorXd null_vector();

  /// The diagonal is preconditioner enough for well-linked levels. This turns to a factor of their
  /// graph, as a slow solve does by itself. Returns whether there was room for it.
  bool use_graph();

 private:
  std::size_t solve_together(Matrix& sides, std::span<const Index> rows, const Vector& squares,
                             double tolerance);

  /// The first of `sums` gets S times each row.
  void multiply(const Matrix& vectors, std::vector<Matrix>& sums) const;

  void precondition(const Matrix& residual, Matrix& solved) const;

  const EffectIndex& index_;
  const Workspace& workspace_;
  bool tried_graph_ = false;
  std::optional<LaplacianFactor> graph_;
};

/// Adds the others to the first.
void add_up_lanes(std::vector<Matrix>& sums);

}  // namespace weir
