#pragma once

#include <atomic>
#include <cstdint>

#include <weir/engine/buffer.hpp>
#include <weir/engine/random.hpp>

namespace weir {

/// The ids whose names a store has, as far as a bounded table remembers them. A name that it has no
/// room for is merely stored again. One thread may add while others look.
class KnownNames {
 public:
  explicit KnownNames(std::size_t bytes) : slots_{bytes / sizeof(std::uint64_t) / ways * ways} {}

  [[nodiscard]] std::size_t bytes() const { return slots_.span().size_bytes(); }

  [[gnu::always_inline]] void prefetch(std::uint64_t id) const { __builtin_prefetch(bucket(id)); }

  [[nodiscard]] bool contains(std::uint64_t id) const {
    std::uint64_t* const slots = bucket(id);
    for (std::size_t way = 0; way < ways && id != vacant; ++way) {
      if (std::atomic_ref{slots[way]}.load(std::memory_order_relaxed) == id) return true;
    }
    return false;
  }

  /// Forgets all ids, and gives the memory back.
  void clear() { slots_.clear(); }

  /// Returns false if it was there already. Nothing is replaced, as common names come early.
  bool add(std::uint64_t id) {
    std::uint64_t* const slots = bucket(id);
    for (std::size_t way = 0; way < ways && id != vacant; ++way) {
      if (slots[way] == id) return false;
      if (slots[way] != vacant) continue;
      std::atomic_ref{slots[way]}.store(id, std::memory_order_relaxed);
      break;
    }
    return true;
  }

 private:
  static constexpr std::size_t ways = 8;  // One cache line.
  static constexpr std::uint64_t vacant = 0;

  [[nodiscard]] std::uint64_t* bucket(std::uint64_t id) const {
    return slots_.data() + ways * scale_bits(mix(id), slots_.size() / ways);
  }

  mutable PageArray<std::uint64_t> slots_;
};

}  // namespace weir
