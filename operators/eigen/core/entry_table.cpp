#include <algorithm>

#include <weir/operators/eigen/core/entry_table.hpp>

namespace weir {

EntryTable::EntryTable(std::size_t bytes, bool complex)
    : entries_{std::min(bytes / bytes_per_entry(complex), std::size_t{1} << 30U)},
      imaginary_{complex ? capacity() : 0},
      index_{pieces_in(2 * capacity() + 1, slots_per_round) * slots_per_round},
      place_mask_{static_cast<std::uint32_t>(std::bit_ceil(capacity() + 1) - 1)},
      slots_{std::min(4 * slots_per_round, index_.size())} {}

template <typename Visit>
void EntryTable::by_shards(std::size_t first, std::size_t last, const Visit& visit) {
  const auto list = [&](Share share, const auto& emit) {
    for (std::size_t at = first + share.begin; at < first + share.end; ++at)
      emit({scale_bits(hash(entries_[at]) >> 32U, slots_), static_cast<std::uint32_t>(at), 0});
  };
  shards_.run<1>(last - first, index_.data(), list,
                 [&](std::uint32_t&, const ShardedUpdates::Update& update) { visit(update.tag); });
}

void EntryTable::reindex(std::size_t expected) {
  std::fill_n(index_.data(), slots_, 0);
  while (2 * expected > slots_ && slots_ < index_.size())
    slots_ = std::min(4 * slots_, index_.size());
  const auto insert = [&](std::size_t at) {
    std::uint32_t tag = 0;
    const std::size_t slot = find(entries_[at], tag);
    index_[slot] = tag | static_cast<std::uint32_t>(at + 1);
  };
  if (ShardedUpdates::worthwhile()) {
    by_shards(0, size_, insert);
    return;
  }
  for (std::size_t at = 0; at < size_; ++at) {
    if (at + prefetch_lead < size_) prefetch(entries_[at + prefetch_lead]);
    insert(at);
  }
}

// All are put at the end as if they were new. Those that turn out to repeat a position are then
// taken out again, which leaves just what add() would have.
void EntryTable::add_by_shards(const HalfEntries& half, std::span<const std::uint32_t> chosen) {
  constexpr std::uint32_t repeated = 0xffffffff;
  const std::size_t first = size_;
  const bool complex = !imaginary_.empty();
  if (2 * (first + chosen.size()) > slots_ && slots_ < index_.size())
    reindex(first + chosen.size());
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    entries_[first + at] = half.entries[chosen[at]];
    if (complex) imaginary_[first + at] = half.imaginary_at(chosen[at]);
  }
  new_slots_.resize(chosen.size());
  by_shards(first, first + chosen.size(), [&](std::size_t at) {
    std::uint32_t tag = 0;
    const std::size_t slot = find(entries_[at], tag);
    new_slots_[at - first] = index_[slot] == 0 ? static_cast<std::uint32_t>(slot) : repeated;
    if (index_[slot] == 0) {
      index_[slot] = tag | static_cast<std::uint32_t>(at + 1);
      return;
    }
    const std::size_t held = (index_[slot] & place_mask_) - 1;
    entries_[held].value += entries_[at].value;
    if (complex) imaginary_[held] += imaginary_[at];
  });
  for (std::size_t at = first; at < first + chosen.size(); ++at) {
    const std::uint32_t slot = new_slots_[at - first];
    if (slot == repeated) continue;
    if (size_ < at) {
      entries_[size_] = entries_[at];
      if (complex) imaginary_[size_] = imaginary_[at];
      index_[slot] -= static_cast<std::uint32_t>(at - size_);
    }
    ++size_;
  }
}

void EntryTable::scale(double factor) {
  for (std::size_t at = 0; at < size_; ++at) {
    entries_[at].value *= factor;
    if (!imaginary_.empty()) imaginary_[at] *= factor;
  }
}

}  // namespace weir
