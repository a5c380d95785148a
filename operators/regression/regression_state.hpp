#pragma once

#include <optional>

#include <weir/operators/regression/cluster_sums.hpp>
#include <weir/operators/regression/exact_sums.hpp>
#include <weir/operators/regression/row_encoder.hpp>
#include <weir/operators/regression/sketch_bank.hpp>

namespace weir {

/// What a RegressionSketch holds, for its solvers.
struct RegressionState {
  explicit RegressionState(RegressionOptions chosen);

  /// The Gram matrix of all rows, those that wait in the panel too.
  [[nodiscard]] Gram gram() const;

  [[nodiscard]] std::size_t cluster_bytes() const;

  /// Makes room for the design's slots, or throws a BudgetError.
  void fit_design();

  /// Moves the rows of the panel into the sums or the sketches.
  void drain(std::uint32_t input);

  RegressionOptions options;
  MemoryPlan plan;
  Design design;
  RowEncoder encoder;
  Panel panel;
  SparsePanel sparse_panel;
  ExactSums sums;
  ClusterSums clusters;
  std::optional<SketchBank> bank;

  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  double faded_rows = 0;  ///< How many rows' worth of weight has faded.
  // For entries in no order.
  std::uint64_t entries = 0;
  std::uint64_t declared_rows = 0;
  std::optional<std::uint32_t> grouped_input;
};

/// Feeds one batch to the state.
void add_batch(RegressionState& state, const Batch& batch);

}  // namespace weir
