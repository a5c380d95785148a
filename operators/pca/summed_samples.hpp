#pragma once

#include <weir/operators/pca/pca_state.hpp>

// Sparse rows, and kept ones of any layout, on their way into the sums.
namespace weir {

/// Usable rows, with keys for their features.
struct KeyedSamples {
  /// `rows` are changed by the steps.
  void assign(RowList& rows, const SampleSteps& steps, const PcaState& state);

  [[nodiscard]] SparseRow row(std::size_t at) const {
    return {features.data() + (at == 0 ? 0 : ends[at - 1]), features.data() + ends[at]};
  }

  Buffer<Feature> features;
  std::vector<std::uint32_t> ends;
  Buffer<std::uint64_t> dropped;
};

/// Adds the samples to the sums, less the state's shifts if they are sparse rows. With the dropped
/// ones and those without entries, they are `count` rows.
void sum_samples(PcaState& state, const KeyedSamples& samples, std::uint64_t count);

/// Adds `count` rows that were kept by a state with the same features. `each_row` lists those of
/// them that have entries.
void sum_kept_rows(PcaState& state, std::uint64_t count,
                   const std::function<void(const std::function<void(RowList&)>&)>& each_row);

/// Moves all kept rows into sums, in `bytes` of memory beside those. If it throws, they stay.
void give_up_rows(PcaState& state, std::size_t bytes, const Snapshot* saved_sketch = nullptr);

/// A state with the sums of the rows that the other has kept.
std::unique_ptr<PcaState> summed_copy(const PcaState& state, std::size_t bytes,
                                      const Snapshot* saved_sketch = nullptr);

}  // namespace weir
