#pragma once

#include <weir/operators/pca/summed_samples.hpp>

namespace weir {

/// What can be made of a batch of rows without regard to order.
struct PreparedSamples {
  /// What it was made with and for. If the state has moved on by now, it is made again.
  std::shared_ptr<const void> binding;
  bool for_store = false;
  bool admitted = false;

  // For a table.
  Batch transformed;  ///< Stands in for it if its values are changed.
  Screening screening;
  std::optional<Matrix> products;

  // For sparse rows.
  KeyedSamples samples;
  std::uint64_t lowest_id = 0;
  std::uint64_t largest_id = 0;

  // For the store.
  Buffer<std::byte> blocks;
  bool has_missing = false;
  std::uint64_t dropped_rows = 0;
};

/// The three steps of a Sink.
void prepare_samples(const PcaState& state, const Batch& batch, PreparedSamples& prepared);
void admit_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared);
void apply_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared);

}  // namespace weir
