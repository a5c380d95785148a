#pragma once

#include <vector>

#include <weir/operators/eigen/eigen_state.hpp>

namespace weir {

/// What can be made of a batch of entries without regard to order.
struct PreparedEntries {
  /// What it was made for. If the state has moved on since, it is made again.
  EigenState::Intake intake{};
  bool complex = false;

  Batch two_sided;  ///< Stands in for a bipartite batch.
  HermitianParts::Tally symmetry;
  std::uint64_t largest_id = 0;
  ListingSize listing;

  // For the store.
  Buffer<std::byte> blocks;
  std::vector<NamedId> new_names;

  /// One list for each block if they go to the proposer, or one for the batch if to the summary.
  std::vector<HalfEntryList> halves;
  std::vector<std::string_view> names;  ///< Two for each entry that goes to the summary.

  [[nodiscard]] const Batch& entries_of(const Batch& batch) const {
    return two_sided.schema ? two_sided : batch;
  }
};

/// It may run beside apply_entries().
void prepare_entries(const EigenState& state, const Batch& batch, PreparedEntries& prepared);

void admit_entries(EigenState& state, const std::shared_ptr<const Schema>& schema);
void apply_entries(EigenState& state, const Batch& batch, PreparedEntries& prepared);

void require_same_numbering(const EigenState& state, std::uint64_t first_id, std::uint64_t order);

/// Takes in the ids that an input or another state declares, if `order` is not 0.
void declare_ids(EigenState& state, std::uint64_t first_id, std::uint64_t order);

}  // namespace weir
