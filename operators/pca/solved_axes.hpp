#pragma once

#include <weir/operators/eigen/exact/exact_solver.hpp>
#include <weir/operators/pca/pca_state.hpp>

namespace weir {

/// The axes of a state, by whichever way it allows, with the directions that scores are on.
class SolvedAxes {
 public:
  /// It sets the counts, the method and the note of the result. The state and the options must
  /// outlive it.
  SolvedAxes(const PcaState& state, const PairOptions& options, Components& result);

  [[nodiscard]] const Workspace& workspace() const { return solve_->workspace(); }

  /// The state whose shifts the scalings go by.
  [[nodiscard]] const PcaState& state() const { return summed_ ? *summed_ : state_; }

  Axes axes;
  /// The sparse ones if PairOptions::sparsity asks for those, and otherwise the axes' own.
  Pairs direction_pairs;
  std::vector<WholeVectors::Column> directions;

 private:
  [[nodiscard]] bool try_kept_rows(Components& result);
  void solve_sums(Components& result);
  void add_absent_features();

  const PcaState& state_;
  const PairOptions& options_;
  std::unique_ptr<ExactSolve> solve_;
  std::unique_ptr<PcaState> summed_;
};

/// Whether the options ask for components that have few coordinates.
inline bool wants_sparse(const PairOptions& options) {
  return options.sparsity && options.sparsity != all_coordinates;
}

/// With the defaults that follow from the state.
PairOptions settled_options(const PcaState& state, PairOptions options);

/// The same as projection(), from axes that are solved already.
Scoring projection_onto(const SolvedAxes& solved, std::size_t bytes);

}  // namespace weir
