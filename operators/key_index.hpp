#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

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
  [[gnu::always_inline]] void prefetch(std::uint64_t key) const {
    __builtin_prefetch(&slots_[home(key)]);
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
    slots_ = {};
    slots_.assign(size, absent);
    for (std::size_t number = 0; number < keys_.size(); ++number) {
      slots_[slot_of(keys_[number])] = static_cast<std::uint32_t>(number);
    }
  }

  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16, absent);
  std::vector<std::uint64_t> keys_;
};

}  // namespace weir
