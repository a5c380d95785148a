#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weir/engine/batch.hpp>
#include <weir/engine/random.hpp>

namespace weir {

/// Numbers 64-bit keys 0, 1, 2, ... in the order in which they first come.
class KeyIndex {
 public:
  static constexpr std::uint32_t absent = 0xffffffff;
  /// At the worst moment of growth.
  static constexpr std::size_t bytes_per_key = 48;

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] const std::vector<std::uint64_t>& keys() const { return keys_; }
  [[nodiscard]] std::uint32_t find(std::uint64_t key) const { return slots_[slot_of(key)]; }
  void prefetch(std::uint64_t key) const { __builtin_prefetch(&slots_[home(key)]); }
  /// For a loop that looks up the rows and columns of entries: fetches the slots of a later entry,
  /// and the keys that the slots of a nearer one point to.
  [[gnu::always_inline]] void prefetch(std::span<const Entry> entries, std::size_t at) const {
    constexpr std::size_t lead = 12;
    if (slots_.size() < 65536 || at + 2 * lead >= entries.size()) return;
    for (const auto id : {&Entry::row, &Entry::column}) {
      __builtin_prefetch(&slots_[home(entries[at + 2 * lead].*id)]);
      __builtin_prefetch(keys_.data() +
                         std::min<std::size_t>(slots_[home(entries[at + lead].*id)], keys_.size()));
    }
  }

  std::uint32_t insert(std::uint64_t key) {
    std::uint32_t& slot = slots_[slot_of(key)];
    if (slot != absent) return slot;
    const auto number = slot = static_cast<std::uint32_t>(keys_.size());
    keys_.push_back(key);
    if (3 * keys_.size() > slots_.size()) grow();
    return number;
  }

 private:
  [[nodiscard]] std::size_t home(std::uint64_t key) const { return mix(key) & (slots_.size() - 1); }

  [[nodiscard]] std::size_t slot_of(std::uint64_t key) const {
    std::size_t at = home(key);
    while (slots_[at] != absent && keys_[slots_[at]] != key) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  void grow() {
    const std::size_t size = 2 * slots_.size();
    slots_ = Buffer<std::uint32_t>{};
    resize_large(slots_, size);
    std::ranges::fill(slots_, absent);
    for (std::size_t number = 0; number < keys_.size(); ++number) {
      slots_[slot_of(keys_[number])] = static_cast<std::uint32_t>(number);
    }
  }

  Buffer<std::uint32_t> slots_ = Buffer<std::uint32_t>(16, absent);
  std::vector<std::uint64_t> keys_;
};

}  // namespace weir
