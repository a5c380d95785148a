#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include <weir/engine/buffer.hpp>
#include <weir/engine/parallel.hpp>

namespace weir {

/// Scattered updates of a large table, shared out over fixed shards of its cells.
///
/// Stretches of the records list their updates side by side and sort them by shard. Then each
/// shard takes its own, stretch by stretch. Every cell sees its updates in the order of the
/// records, so the sums are those of a plain loop, to the last bit.
class ShardedUpdates {
 public:
  static constexpr std::size_t shards = 32;

  /// Shards take the table in turns of this many cells, so that they hardly ever share a cache
  /// line.
  static constexpr std::size_t cells_per_turn = 64;

  struct Update {
    std::uint32_t place;
    std::uint32_t tag;  ///< For the caller.
    double value;
  };

  /// Sorting costs about as much as the updates, which a few threads do not win back.
  static bool worthwhile() { return thread_count() >= 4; }

  /// `list(share, emit)` calls `emit(update)` up to `PerRecord` times for each record of the share,
  /// and `apply(cell, update)` makes one.
  template <std::size_t PerRecord, typename Cell, typename List, typename Apply>
  void run(std::size_t records, Cell* cells, const List& list, const Apply& apply) {
    for (std::size_t first = 0; first < records; first += most_updates / PerRecord) {
      const std::size_t count = std::min(most_updates / PerRecord, records - first);
      sorted_.resize(count * PerRecord);
      parallel_for(shards, [&](std::size_t stretch) {
        Share share{count, stretch, shards};
        const std::size_t offset = share.begin * PerRecord;
        share.begin += first;
        share.end += first;
        std::array<Update, most_updates / shards> listed;
        std::size_t size = 0;
        list(share, [&](const Update& update) { listed[size++] = update; });
        sort_by_shard({listed.data(), size}, offset, starts_[stretch]);
      });
      parallel_for(shards, [&](std::size_t shard) {
        each_of(shard, [&](const Update& update) { __builtin_prefetch(cells + update.place, 1); });
        each_of(shard, [&](const Update& update) { apply(cells[update.place], update); });
      });
    }
  }

 private:
  static constexpr std::size_t most_updates = 32768;
  using Starts = std::array<std::uint32_t, shards + 1>;

  static std::size_t shard_of(const Update& update) {
    return update.place / cells_per_turn % shards;
  }

  void sort_by_shard(std::span<const Update> updates, std::size_t offset, Starts& starts) {
    Starts next{static_cast<std::uint32_t>(offset)};
    for (const Update& update : updates) ++next[shard_of(update) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    starts = next;
    for (const Update& update : updates) sorted_[next[shard_of(update)]++] = update;
  }

  template <typename Visit>
  [[gnu::always_inline]] void each_of(std::size_t shard, const Visit& visit) const {
    for (const Starts& starts : starts_) {
      for (std::size_t at = starts[shard]; at < starts[shard + 1]; ++at) visit(sorted_[at]);
    }
  }

  Buffer<Update> sorted_;
  std::array<Starts, shards> starts_{};
};

}  // namespace weir
