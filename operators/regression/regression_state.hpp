#pragma once

#include <atomic>
#include <optional>

#include <weir/operators/regression/intake/matrix_inputs.hpp>
#include <weir/operators/regression/intake/waiting_rows.hpp>
#include <weir/operators/regression/sketches/sketch_bank.hpp>
#include <weir/operators/regression/sums/cluster_sums.hpp>
#include <weir/operators/regression/sums/exact_sums.hpp>
#include <weir/operators/regression/sums/group_means.hpp>
#include <weir/operators/regression/wide/wide_rows.hpp>

namespace weir {

/// What a RegressionSketch holds, for its solvers.
struct RegressionState {
  explicit RegressionState(RegressionOptions chosen);

  [[nodiscard]] bool is_exact() const { return options.method == RegressionMethod::exact; }
  [[nodiscard]] bool needs_whole_rows() const { return is_exact() || options.refine; }
  [[nodiscard]] RowSelection selection() const { return design.selection(options, spec); }

  /// This fit's share of the memory for states.
  [[nodiscard]] std::size_t own_bytes() const { return plan.state / options.fits_in_budget; }
  [[nodiscard]] std::size_t resident_bytes() const;

  /// What is left for a solver that works on kept rows, beside the dense algebra.
  [[nodiscard]] Workspace workspace(const FitOptions& solving) const;

  /// Throws a BudgetError that names a sufficient budget, unless the workspace has `bytes`.
  void require_workspace(const Workspace& workspace, std::size_t bytes,
                         std::string_view what) const;

  /// From now on, rows go to the store.
  void keep_rows();
  [[nodiscard]] KeptLayout kept_layout() const;

  /// The Gram matrix of all rows, those that wait in the panel too. With `group_means` it is that
  /// within their groups, and with other effects there is none.
  [[nodiscard]] Gram gram() const;

  [[nodiscard]] std::size_t cluster_bytes(std::size_t more_clusters = 0) const;

  /// What the sums or the sketches and their solver take.
  [[nodiscard]] std::size_t bytes_for(std::size_t slots, std::size_t more_clusters = 0) const;
  [[nodiscard]] std::size_t budget_for(std::size_t slots) const;

  /// Throws a BudgetError unless the design fits with that many more clusters.
  void require_room(std::size_t more_clusters = 0) const;

  /// Makes room for the design's slots, or throws a BudgetError.
  void fit_design();

  /// Takes back the slots that were admitted for a batch that was then cut short.
  void drop_unused_slots();

  /// Forgets the design, and counts the rows so far as dropped.
  void start_over();

  /// Moves the rows of the panel into the sums or the sketches.
  void drain(std::uint32_t input);

  RegressionOptions options;
  ModelSpec spec;
  MemoryPlan plan;
  Design design;
  Published<RowBinding> binding;
  std::optional<std::size_t> slots_before_batch;
  bool guessed = false;  ///< The types of the columns are one producer's.
  Panel panel;
  ExactSums sums;
  /// Tells the batches that are being prepared which products will be needed.
  std::atomic<bool> wants_extended = false;
  ClusterSums clusters;
  std::optional<SketchBank> bank;

  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  double faded_rows = 0;      ///< How many rows' worth of weight has faded.
  std::string first_missing;  ///< A column that has lacked a value, for a message.
  std::uint64_t entries = 0;  ///< That came in no order.
  MatrixInputs matrices;

  std::shared_ptr<Scratch> scratch;
  std::optional<WaitingRows> waiting;
  std::atomic<bool> rows_may_wait = true;

  /// The rows that `clusters` lack, or else the groups that `group_means` had no room for.
  std::optional<KeptRows> kept;
  std::atomic<bool> keeps_rows = false;
  std::optional<GroupMeans> group_means;

  /// The rows since the design became too wide for a Gram matrix.
  std::optional<WideRows> wide;
  std::atomic<bool> is_wide = false;

 private:
  void begin_keeping();
};

}  // namespace weir
