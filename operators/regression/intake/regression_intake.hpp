#pragma once

#include <weir/operators/regression/regression_state.hpp>

namespace weir {

/// What can be made of a batch without regard to order.
struct PreparedRows {
  /// Where a level first comes in the batch.
  struct FirstUse {
    std::size_t record;
    std::size_t factor;
    std::size_t code;
  };

  /// What a formula makes of the batch. The steps below are then given this in its place.
  Batch frame;
  std::shared_ptr<const ModelFrame::Shape> shape;

  /// What it was made with. If the state has another by now, it is made again.
  std::shared_ptr<const RowBinding> binding;
  Screening screening;
  std::vector<std::uint64_t> new_ids;  ///< Of features that a growing design lacks.

  std::vector<FirstUse> levels;
  std::vector<std::vector<std::uint32_t>> level_slots;  ///< For each factor, by the batch's codes.

  Matrix keys;  ///< From RowBinding::group_keys().

  /// Unless the rows are kept: the key of each cluster, with its first record.
  std::vector<std::pair<std::size_t, double>> clusters;
  std::vector<std::uint32_t> cluster_of_record;

  bool is_encoded = false;
  Buffer<std::byte> kept_blocks;

  bool is_sparse = false;
  SparsePanel sparse;

  /// For a narrow table, in one or both precisions.
  bool is_narrow = false;
  std::optional<Matrix> products;
  std::optional<Gram> extended_products;

  /// For rows that wait for the end of their file, or belong to a wide design.
  std::optional<Buffer<std::byte>> blocks;
};

/// Makes the design fit rows of that schema, which have no values yet.
std::shared_ptr<const RowBinding> admit_columns(RegressionState& state,
                                                const std::shared_ptr<const Schema>& schema);

/// Gives a row of the panel the levels of its record.
void set_levels(const Batch& batch, const PreparedRows& prepared, std::size_t record, Panel& panel,
                Index row);

/// The three steps of a Sink.
void prepare_rows(const RegressionState& state, const Batch& batch, PreparedRows& prepared);
void admit_rows(RegressionState& state, const Batch& batch, PreparedRows& prepared);
void apply_rows(RegressionState& state, const Batch& batch, PreparedRows& prepared);

}  // namespace weir
