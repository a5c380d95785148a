#pragma once

#include <weir/operators/pca/pca_state.hpp>

namespace weir {

/// What can be made of a batch of rows without regard to order.
struct PreparedSamples {
  /// What it was made with. If the state has another by now, it is made again.
  std::shared_ptr<const void> binding;

  // For a table.
  Batch transformed;  ///< Stands in for it if its values are changed.
  Screening screening;
  std::optional<Matrix> products;

  // For sparse rows: the usable ones.
  Buffer<Feature> features;
  std::vector<std::uint32_t> ends;
  std::uint64_t entries = 0;
  std::uint64_t lowest_id = 0;
  std::uint64_t largest_id = 0;

  [[nodiscard]] SparseRow row(std::size_t at) const {
    return {features.data() + (at == 0 ? 0 : ends[at - 1]), features.data() + ends[at]};
  }
};

/// The three steps of a Sink.
void prepare_samples(const PcaState& state, const Batch& batch, PreparedSamples& prepared);
void admit_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared);
void apply_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared);

}  // namespace weir
