#pragma once

#include <bit>
#include <cstdint>

#include <weir/engine/sharded_updates.hpp>
#include <weir/operators/eigen/sketch/measurement.hpp>

namespace weir {

/// A bounded set of entries in which repeated positions add up. Entries lie side by side in the
/// order of their arrival, and a hash index finds them.
class EntryTable {
 public:
  EntryTable(std::size_t bytes, bool complex);

  static constexpr std::size_t bytes_per_entry(bool complex) {
    return sizeof(Entry) + (complex ? 16 : 8);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return entries_.size(); }
  [[nodiscard]] bool full() const { return size_ == capacity(); }

  [[nodiscard]] HalfEntries view() const {
    return {entries_.span().first(size_), imaginary_.span().first(imaginary_.empty() ? 0 : size_)};
  }

  [[gnu::always_inline]] void prefetch(const Entry& entry) const {
    __builtin_prefetch(&index_[scale_bits(hash(entry) >> 32U, slots_)]);
  }

  /// After prefetch() has had its time: fetches the entry that a repeated position would add to.
  [[gnu::always_inline]] void prefetch_held(const Entry& entry) const {
    const std::uint32_t slot = index_[scale_bits(hash(entry) >> 32U, slots_)];
    const bool likely = ((slot ^ static_cast<std::uint32_t>(hash(entry))) & ~place_mask_) == 0;
    __builtin_prefetch(entries_.data() + (likely ? slot & place_mask_ : 1) - 1, 1);
  }

  /// The table must not be full. Returns whether the position is new.
  bool add(const Entry& entry, double imaginary) {
    std::uint32_t tag = 0;
    std::uint32_t& slot = index_[find(entry, tag)];
    const bool fresh = slot == 0;
    if (fresh) slot = tag | static_cast<std::uint32_t>(++size_);
    const std::size_t at = (slot & place_mask_) - 1;
    entries_[at] = {entry.row, entry.column, entry.value + (fresh ? 0 : entries_[at].value)};
    if (!imaginary_.empty()) imaginary_[at] = imaginary + (fresh ? 0 : imaginary_[at]);
    if (2 * size_ > slots_ && slots_ < index_.size()) reindex(size_);
    return fresh;
  }

  /// The same for those entries of `half`, shard by shard. The table must have room for them all.
  void add_by_shards(const HalfEntries& half, std::span<const std::uint32_t> chosen);

  /// Keeps the entries at whose position in view() `keep` is true. It is asked in order, and may
  /// look at that entry and later ones.
  template <typename Keep>
  void retain(const Keep& keep) {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < size_; ++at) {
      const bool stays = keep(at);
      entries_[kept] = entries_[at];
      if (!imaginary_.empty()) imaginary_[kept] = imaginary_[at];
      kept += stays ? 1 : 0;
    }
    size_ = kept;
    reindex(size_);
  }

  void scale(double factor);

 private:
  static std::uint64_t hash(const Entry& entry) {
    return (entry.row + std::rotl(entry.column, 21)) * 0x9e3779b97f4a7c15U;
  }

  static constexpr std::size_t slots_per_round =
      ShardedUpdates::cells_per_turn * ShardedUpdates::shards;

  // A search keeps to the slots of one shard.
  [[nodiscard]] std::size_t next_slot(std::size_t at) const {
    if (++at % ShardedUpdates::cells_per_turn != 0) return at;
    return (at + slots_per_round - ShardedUpdates::cells_per_turn) % slots_;
  }

  // A slot holds a place from 1 and, in its spare bits, a tag that saves most looks at entries.
  std::size_t find(const Entry& entry, std::uint32_t& tag) const {
    const std::uint64_t bits = hash(entry);
    tag = static_cast<std::uint32_t>(bits) & ~place_mask_;
    for (std::size_t at = scale_bits(bits >> 32U, slots_);; at = next_slot(at)) {
      const std::uint32_t slot = index_[at];
      if (slot == 0) return at;
      if ((slot & ~place_mask_) != tag) continue;
      const Entry& held = entries_[(slot & place_mask_) - 1];
      if (held.row == entry.row && held.column == entry.column) return at;
    }
  }

  /// Makes the index anew, large enough for `expected` entries.
  void reindex(std::size_t expected);

  /// Calls `visit(place)` for the entries at places `first` to `last` - 1, shard by shard.
  template <typename Visit>
  void by_shards(std::size_t first, std::size_t last, const Visit& visit);

  PageArray<Entry> entries_;
  PageArray<double> imaginary_;
  PageArray<std::uint32_t> index_;
  std::uint32_t place_mask_;
  std::size_t slots_;  // The part of the index in use, which grows with the entries.
  std::size_t size_ = 0;
  ShardedUpdates shards_;
  Buffer<std::uint32_t> new_slots_;
};

}  // namespace weir
