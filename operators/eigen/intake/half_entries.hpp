#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include <weir/engine/batch.hpp>
#include <weir/engine/random.hpp>
#include <weir/operators/store/half_rule.hpp>

namespace weir {

/// How many entries ahead a loop asks for the cells of a large table.
inline constexpr std::size_t prefetch_lead = 16;

/// Turns ids into keys and back. A key is a seeded hash of the id that loses nothing, so each
/// table can take its random bits straight from it.
class Keys {
 public:
  explicit Keys(std::uint64_t seed) : salt_{Random{seed}.bits(0)} {}

  [[nodiscard]] std::uint64_t key(std::uint64_t id) const { return mix(id + salt_); }
  [[nodiscard]] std::uint64_t id(std::uint64_t key) const { return unmix(key) - salt_; }

 private:
  std::uint64_t salt_;
};

/// Entries of L, where the matrix is L + Lᴴ. They hold keys for ids, and row ≥ column.
struct HalfEntries {
  std::span<const Entry> entries;
  std::span<const double> imaginary{};  ///< Empty for a real matrix.

  [[nodiscard]] std::size_t size() const { return entries.size(); }
  [[nodiscard]] double imaginary_at(std::size_t at) const {
    return imaginary.empty() ? 0 : imaginary[at];
  }

  /// Within a factor of √2 above the modulus, and exact for a real value.
  [[nodiscard]] double magnitude(std::size_t at) const {
    return std::abs(entries[at].value) + std::abs(imaginary_at(at));
  }
};

class HalfEntryList : public EntryList {
 public:
  explicit HalfEntryList(bool complex) : complex_{complex} {}

  /// Replaces the list by the half of a batch. `names`, if there are any, are turned with the
  /// entries.
  void read(const Batch& batch, const HalfRule& rule, Keys keys, std::span<std::string_view> names);
  void read(const Block& block, const HalfRule& rule, Keys keys);

  void push(const Entry& entry, double imaginary_part) {
    entries.push_back(entry);
    if (complex_) imaginary.push_back(imaginary_part);
  }

  void set(std::size_t at, const Entry& entry, double imaginary_part) {
    entries[at] = entry;
    if (complex_) imaginary[at] = imaginary_part;
  }

  /// The last entry takes its place.
  void remove(std::size_t at) {
    set(at, entries.back(), complex_ ? imaginary.back() : 0);
    entries.pop_back();
    if (complex_) imaginary.pop_back();
  }

  void resize(std::size_t size) {
    entries.resize(size);
    if (complex_) imaginary.resize(size);
  }

  [[nodiscard]] std::size_t size() const { return entries.size(); }
  [[nodiscard]] HalfEntries view() const { return {entries, imaginary}; }

 private:
  void halve(Symmetry symmetry, const HalfRule& rule, Keys keys, std::span<std::string_view> names);

  bool complex_;
};

}  // namespace weir
