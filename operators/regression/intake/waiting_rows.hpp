#pragma once

#include <weir/operators/rows/sample_store.hpp>

namespace weir {

struct RegressionState;

/// The rows of files of entries. A row is whole only when its file has ended, so an exact fit keeps
/// them until then.
struct WaitingRows {
  SampleStore store;
  std::shared_ptr<const Schema> schema;  ///< Of the rows that the sums are given.
  std::uint64_t summed = 0;              ///< The first rows, if a fault has stopped the summing.
};

/// Whether the batch would wait, as far as can be told without regard to order.
bool may_wait(const RegressionState& state, const Batch& batch);

/// Returns whether it will. If not, it must go straight to the sums.
bool admit_waiting(RegressionState& state, const Batch& batch);

/// `blocks` are from SampleStore::encode().
void add_waiting(RegressionState& state, const Batch& batch, Buffer<std::byte>& blocks);

/// Moves all rows to the sums. If it throws, those from the faulty one on still wait.
void sum_waiting(RegressionState& state);

/// The same for good: later rows do not wait, and must be whole.
void stop_waiting(RegressionState& state);

void save_waiting(const RegressionState& state, Snapshot& snapshot);
void merge_waiting(RegressionState& state, const Snapshot& other);

}  // namespace weir
