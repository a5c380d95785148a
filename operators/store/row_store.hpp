#pragma once

#include <functional>
#include <memory>

#include <weir/operators/store/entry_store.hpp>
#include <weir/operators/store/row_block.hpp>

// Stores of row blocks that a solve makes for itself. They throw a BudgetError or a ScratchError
// if they find no room.
namespace weir {

using SharedStore = std::shared_ptr<const EntryStore>;

/// For a store that outlives its users.
inline SharedStore borrow(const EntryStore& store) { return {SharedStore{}, &store}; }

/// Gives the entries of a decoded block their rows and columns in a sorted matrix.
using PlaceEntries = std::function<void(std::span<Entry>, std::uint64_t first_entry)>;

/// The rows and the columns that placed entries can have. Their bits must not pass 64 together.
struct Bounds {
  std::uint64_t highest_row;
  std::uint64_t lowest_column;
  std::uint64_t highest_column;
};

/// Sorts the entries into rising rows, and adds up repeated positions. `place` is let go of before
/// the rows are made, and they leave `keep_free` bytes of the workspace.
SharedStore sort_into_rows(const EntryStore& store, PlaceEntries place, const Bounds& bounds,
                           const Workspace& workspace, std::size_t keep_free);

/// Runs `change(slot, rows)` on the rows of each block, several at a time, and keeps what it leaves
/// of them. After each round, `commit` is called for its slots in the order of their rows.
SharedStore rewrite_rows(
    const EntryStore& store, const Workspace& workspace, std::size_t keep_free,
    const std::function<void(std::size_t slot, RowList&, bool partial)>& change,
    const std::function<void(std::size_t slot)>& commit = {});

/// Visits the rows of each block, as EntryStore::sweep() shares them out.
void sweep_rows(const EntryStore& store, const Workspace& workspace,
                const std::function<void(std::size_t lane, RowList&, bool partial)>& visit);

/// Sums over the rows that lie in partial blocks.
class PartialSums {
 public:
  /// `sum_of` gives the share of one block.
  PartialSums(const EntryStore& store, const Workspace& workspace,
              const std::function<double(const Block&)>& sum_of);

  [[nodiscard]] double of(std::uint64_t row) const;

  /// By rising row.
  std::vector<std::pair<std::uint64_t, double>> sums;
};

}  // namespace weir
