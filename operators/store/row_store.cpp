#include <algorithm>
#include <array>
#include <bit>

#include <weir/engine/memory.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/store/row_store.hpp>
#include <weir/operators/store/sorter.hpp>

namespace weir {
namespace {

// The segments that an EntryStore fills and writes.
constexpr std::size_t least_store_bytes = 3_MiB;
// A lane of a rewrite holds a decoded block, and what a segment of counts makes as doubles.
constexpr std::size_t bytes_per_rewriting_lane = 10_MiB;
constexpr std::size_t usual_bytes_per_entry = 6;

/// A store in the making. With scratch it has all the free memory but `keep_free` bytes until it is
/// done. Without, it takes memory as it grows, since others have nowhere else to go.
class NewStore {
 public:
  NewStore(const Workspace& workspace, std::size_t keep_free) : workspace_{workspace} {
    const std::size_t free = workspace.free();
    const std::size_t kept = workspace.scratch() ? std::min(free, keep_free) : 0;
    const std::size_t bytes = std::max(free - kept, least_store_bytes);
    held_ = std::make_shared<Held>(EntryStore{bytes, workspace.scratch()},
                                   workspace.lease(workspace.scratch() ? bytes : 0));
    held_->first.keep_in_memory(bytes);
  }

  void append(Buffer<std::byte>& blocks) const {
    EntryStore& store = held_->first;
    each_block(blocks, [&](const Block& block) { store.append(block); });
    blocks.clear();
    if (!workspace_.scratch()) {
      held_->second.reset();
      held_->second = workspace_.lease(store.resident_bytes());
    }
    if (!store.full()) return;
    if (workspace_.scratch()) throw ScratchError{store.scratch_failure()};
    throw BudgetError{"the exact answer does not fit the memory budget"};
  }

  SharedStore finish() && {
    held_->second.reset();
    held_->second = workspace_.lease(std::min(held_->first.resident_bytes(), workspace_.free()));
    return {held_, &held_->first};
  }

 private:
  using Held = std::pair<EntryStore, Workspace::Lease>;

  const Workspace& workspace_;
  std::shared_ptr<Held> held_;
};

/// A key is a row's bits, and then those of its column less the lowest.
template <typename Record>
class RowSort {
 public:
  RowSort(const EntryStore& store, const Bounds& bounds)
      : store_{store},
        bounds_{bounds},
        column_bits_{
            static_cast<unsigned>(std::bit_width(bounds.highest_column - bounds.lowest_column))},
        uniform_{store.uniform() ? store.uniform()->value : 0} {
    if (column_bits_ + std::bit_width(bounds.highest_row | 1U) > 64)
      throw InputError{"entries in no order need a matrix of at most 2^64 positions"};
  }

  SharedStore run(PlaceEntries place, const Workspace& workspace, std::size_t keep_free) const {
    const std::uint64_t entries = store_.totals().entries;
    Sorter<Record> sorter{workspace,
                          {0, key(bounds_.highest_row, bounds_.highest_column)},
                          entries,
                          entries * usual_bytes_per_entry + least_store_bytes};
    store_.sweep_entries(
        workspace, [&](std::size_t lane, EntryList& list, Symmetry, std::uint64_t first_entry) {
          place(list.entries, first_entry);
          Buffer<Record> records(list.entries.size());
          std::ranges::transform(list.entries, records.begin(),
                                 [&](const Entry& entry) { return record_of(entry); });
          sorter.add(lane, records);
        });
    place = nullptr;
    sorter.flush();

    NewStore rows{workspace, keep_free - std::min(keep_free, sorter.buffer_bytes())};
    // The first and the last row of a slot may go on in its neighbours, so they are written in
    // order.
    std::array<Slot, Sorter<Record>::most_slots> slots;
    RowWriter edges;
    std::move(sorter).drain(
        [&](std::size_t slot, std::span<const Record> records) { fill(slots.at(slot), records); },
        [&](std::size_t at) {
          Slot& slot = slots.at(at);
          write(slot.first_row, edges);
          if (!slot.last_row.empty()) edges.finish();
          rows.append(edges.blocks);
          rows.append(slot.inner_blocks);
          slot.inner_blocks = Buffer<std::byte>{};
          write(slot.last_row, edges);
        });
    edges.finish();
    rows.append(edges.blocks);
    return std::move(rows).finish();
  }

 private:
  struct Slot {
    std::span<const Record> first_row;
    Buffer<std::byte> inner_blocks;
    std::span<const Record> last_row;
  };

  [[nodiscard]] std::uint64_t key(std::uint64_t row, std::uint64_t column) const {
    return row << column_bits_ | (column - bounds_.lowest_column);
  }

  [[nodiscard]] Record record_of(const Entry& entry) const {
    if constexpr (std::is_same_v<Record, KeyedValue>) {
      return {entry.value, key(entry.row, entry.column)};
    } else {
      return key(entry.row, entry.column);
    }
  }

  void write(std::span<const Record> records, RowWriter& writer) const {
    const std::uint64_t mask = (std::uint64_t{1} << column_bits_) - 1;
    for (const Record& record : records) {
      double value = uniform_;
      if constexpr (std::is_same_v<Record, KeyedValue>) value = record.value;
      writer.add(key_of(record) >> column_bits_, bounds_.lowest_column + (key_of(record) & mask),
                 value);
    }
  }

  void fill(Slot& slot, std::span<const Record> records) const {
    const auto row_of = [&](const Record& record) { return key_of(record) >> column_bits_; };
    const auto inner = std::ranges::upper_bound(records, row_of(records.front()), {}, row_of);
    const auto last =
        std::max(inner, std::ranges::lower_bound(records, row_of(records.back()), {}, row_of));
    RowWriter writer;
    writer.blocks.reserve(records.size_bytes());
    write({inner, last}, writer);
    writer.finish();
    slot = {{records.begin(), inner}, std::move(writer.blocks), {last, records.end()}};
  }

  const EntryStore& store_;
  Bounds bounds_;
  unsigned column_bits_;
  double uniform_;
};

}  // namespace

SharedStore sort_into_rows(const EntryStore& store, PlaceEntries place, const Bounds& bounds,
                           const Workspace& workspace, std::size_t keep_free) {
  SharedStore rows =
      store.uniform()
          ? RowSort<std::uint64_t>{store, bounds}.run(std::move(place), workspace, keep_free)
          : RowSort<KeyedValue>{store, bounds}.run(std::move(place), workspace, keep_free);
  Workspace::tidy_after(store.totals().bytes);
  return rows;
}

SharedStore rewrite_rows(const EntryStore& store, const Workspace& workspace, std::size_t keep_free,
                         const std::function<void(std::size_t, RowList&, bool)>& change,
                         const std::function<void(std::size_t)>& commit) {
  const std::size_t lanes =
      std::min({workspace.lanes(), store.segment_count(),
                std::max<std::size_t>(workspace.free() / 4 / bytes_per_rewriting_lane, 1)});
  // Small stores have small segments.
  const Workspace::Lease buffers = workspace.lease(
      std::min<std::uint64_t>({lanes * bytes_per_rewriting_lane, workspace.free() / 4,
                               store.totals().entries * sizeof(Entry)}));
  NewStore rows{workspace, keep_free};
  std::vector<Buffer<std::byte>> blocks(lanes);
  for (std::size_t first = 0; first < store.segment_count(); first += lanes) {
    workspace.check_in();
    const std::size_t slots = std::min(lanes, store.segment_count() - first);
    parallel_for(slots, [&](std::size_t slot) {
      RowList list;
      store.each_block_of(first + slot, [&](const Block& block, std::uint64_t /*first_entry*/) {
        if (block.has_names()) return;
        const bool partial = block.header().partial != 0;
        RowBlock{block}.decode(block.weight(), list);
        change(slot, list, partial);
        encode_rows(list, blocks[slot], partial);
      });
    });
    for (std::size_t slot = 0; slot < slots; ++slot) {
      rows.append(blocks[slot]);
      if (commit) commit(slot);
    }
  }
  blocks.clear();
  Workspace::tidy_after(store.totals().bytes);
  return std::move(rows).finish();
}

void sweep_rows(const EntryStore& store, const Workspace& workspace,
                const std::function<void(std::size_t, RowList&, bool)>& visit) {
  store.sweep(workspace, [&](std::size_t lane) {
    return [&, lane, list = RowList{}](const Block& block, std::uint64_t /*first_entry*/) mutable {
      if (block.has_names()) return;
      RowBlock{block}.decode(block.weight(), list);
      visit(lane, list, block.header().partial != 0);
    };
  });
}

PartialSums::PartialSums(const EntryStore& store, const Workspace& workspace,
                         const std::function<double(const Block&)>& sum_of) {
  const std::vector<std::size_t> segments = store.segments_with_partial_rows();
  std::vector<decltype(sums)> shares(std::min(workspace.lanes(), segments.size()));
  parallel_for(shares.size(), [&](std::size_t lane) {
    const Share own{segments.size(), lane, shares.size()};
    for (std::size_t at = own.begin; at < own.end; ++at) {
      store.each_block_of(segments[at], [&](const Block& block, std::uint64_t /*first_entry*/) {
        if (!block.has_names() && block.header().partial != 0)
          shares[lane].emplace_back(block.header().lowest_row, sum_of(block));
      });
    }
  });
  for (const auto& share : shares) {
    for (const auto& [row, sum] : share) {
      if (sums.empty() || sums.back().first != row) sums.emplace_back(row, 0);
      sums.back().second += sum;
    }
  }
}

double PartialSums::of(std::uint64_t row) const {
  return std::ranges::lower_bound(sums, row, {}, &decltype(sums)::value_type::first)->second;
}

}  // namespace weir
