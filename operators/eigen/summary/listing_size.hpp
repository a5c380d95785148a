#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/distinct_count.hpp>

namespace weir {

/// What entries take in a store, or would if they were still in one.
struct ListingSize {
  /// Of those that were encoded. Past the store's end, that is a sample.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  /// Unless they are `mixed`, all have this value, and a solver need not hold it.
  std::optional<double> value{};
  bool mixed = false;
  /// A name counts once for each piece of it, so this gives the bytes of all distinct names.
  DistinctCount name_pieces{};
  static constexpr std::size_t piece_bytes = 16;

  void add_name(std::uint64_t id, std::string_view name) {
    for (std::size_t at = 0; at < name.size(); at += piece_bytes)
      name_pieces.add(mix(mix(id) + at));
  }

  [[nodiscard]] double bytes_per_entry() const {
    constexpr double unknown = 16;  // Two 32-bit ids and a double.
    return entries > 0 ? static_cast<double>(bytes) / static_cast<double>(entries) : unknown;
  }

  void add(const ListingSize& other) {
    entries += other.entries;
    bytes += other.bytes;
    mixed |= other.mixed || (value && other.value && value != other.value);
    if (!value) value = other.value;
    name_pieces.merge(other.name_pieces.ranks());
  }

  void save(Snapshot& snapshot) const {
    snapshot.facts["measured entries"] = entries;
    snapshot.facts["measured bytes"] = bytes;
    snapshot.facts["mixed values"] = std::uint64_t{mixed};
    snapshot.own("name pieces", name_pieces.ranks());
    if (value && !mixed) snapshot.facts["only value"] = *value;
  }

  static ListingSize load(const Snapshot& snapshot) {
    ListingSize size{.entries = snapshot.fact("measured entries"),
                     .bytes = snapshot.fact("measured bytes"),
                     .mixed = snapshot.fact("mixed values") != 0};
    if (snapshot.facts.contains("only value")) size.value = snapshot.fact<double>("only value");
    size.name_pieces.merge(snapshot.array<std::uint8_t>("name pieces", DistinctCount::size));
    return size;
  }
};

}  // namespace weir
