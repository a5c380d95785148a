#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include <weir/engine/buffer.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/sketch/measurement.hpp>

namespace weir {

/// A running sum in the upper half of a double: all its range, at half the memory. Rounding at
/// random keeps it unbiased when the terms become too small for its 21 bits.
class ShortSum {
 public:
  [[nodiscard]] double value() const { return std::bit_cast<double>(std::uint64_t{bits_} << 32U); }

  /// `turn` counts the additions to any of the sums, and picks the rounding.
  void set(double sum, std::uint64_t turn) {
    bits_ = static_cast<std::uint32_t>(
        (std::bit_cast<std::uint64_t>(sum) + (turn * 0x9e3779b97f4a7c15U >> 32U)) >> 32U);
  }

  void add(double term, std::uint64_t turn) { set(value() + term, turn); }

 private:
  std::uint32_t bits_;
};

/// How heavy each row is, in a hashed table that any number of rows may share.
///
/// Since |uᵢ| ≤ ‖row i‖ / |λ|, only heavy rows matter to an eigenvector. Mass is the sum of
/// magnitudes, because a sum of squares would lose a value that arrives in many small pieces.
class RowMasses {
 public:
  struct Cell {
    ShortSum all;
    ShortSum spilled;  ///< Of the entries that went into the sketch.
  };

  static constexpr std::size_t most_cells = std::size_t{1} << 24U;

  explicit RowMasses(std::size_t cells) : cells_{cells} {}

  [[nodiscard]] std::uint32_t place(std::uint64_t key) const {
    return scale_bits(key >> 32U, cells_.size());
  }
  [[nodiscard]] Cell* data() { return cells_.data(); }

  [[nodiscard]] Cell& cell(std::uint64_t key) { return cells_[place(key)]; }
  [[nodiscard]] const Cell& cell(std::uint64_t key) const { return cells_[place(key)]; }
  [[nodiscard]] std::span<const Cell> cells() const { return cells_.span(); }

  // GCC drops a call that does nothing but prefetch, unless it is inlined first.
  [[gnu::always_inline]] void prefetch(std::span<const Entry> entries, std::size_t at) const {
    if (at + prefetch_lead >= entries.size()) return;
    __builtin_prefetch(&cell(entries[at + prefetch_lead].row));
    __builtin_prefetch(&cell(entries[at + prefetch_lead].column));
  }

  /// What other rows add to a cell on average.
  [[nodiscard]] double background() const { return total / static_cast<double>(cells_.size()); }

  /// Orders entries by |value| times the masses of their row and column above the background, as
  /// a logarithm, so that no product overflows. The low bits break ties at random.
  static std::uint32_t priority(const Entry& entry, double magnitude, double row_excess,
                                double column_excess) {
    // A negative excess has a negative logarithm here, so the entry's own magnitude replaces it.
    const std::int64_t own = log(magnitude);
    const std::int64_t row = std::max(log(row_excess), own);
    const std::int64_t column = std::max(log(column_excess), own);
    // The heavier end counts a little more, since a hub shows itself long before its neighbours do.
    const auto sum = static_cast<std::uint32_t>(own + row + column + std::abs(row - column) / 4);
    return sum << 8U | static_cast<std::uint32_t>((entry.row + 3 * entry.column) >> 32U & 0xffU);
  }

  /// An entry that is smaller than is `typical` may be one piece of many, which add up only once
  /// they are kept. So on its way in, it counts as the geometric mean of the two.
  static std::uint32_t allowance(double magnitude, double typical) {
    return static_cast<std::uint32_t>(std::max<std::int64_t>(log(typical) - log(magnitude), 0) / 2)
           << 8U;
  }

  /// How much a priority changes when all values double.
  static constexpr double priority_per_octave = 3 << 18U;

  [[nodiscard]] std::uint32_t priority(const Entry& entry, double magnitude,
                                       double background) const {
    return priority(entry, magnitude, cell(entry.row).all.value() - background,
                    cell(entry.column).all.value() - background);
  }

  void scale(double factor) {
    total *= factor;
    for (Cell& each : cells_.span()) {
      each.all.set(each.all.value() * factor, ++turns);
      each.spilled.set(each.spilled.value() * factor, turns);
    }
  }

  void save(Snapshot& snapshot) const {
    snapshot.facts["mass"] = total;
    snapshot.facts["mass turns"] = turns;
    snapshot.view("row masses", cells());
  }

  void merge(const Snapshot& snapshot) {
    const auto other = snapshot.array<Cell>("row masses", cells_.size());
    total += snapshot.fact<double>("mass");
    turns += snapshot.fact("mass turns");
    for (std::size_t at = 0; at < other.size(); ++at) {
      cells_[at].all.add(other[at].all.value(), turns + at);
      cells_[at].spilled.add(other[at].spilled.value(), turns + at);
    }
  }

  double total = 0;
  std::uint64_t turns = 0;

 private:
  /// 1024 log₂ x and an offset, to within a tenth of an octave.
  static std::int64_t log(double x) { return std::bit_cast<std::int64_t>(x) >> 42U; }

  PageArray<Cell> cells_;
};

}  // namespace weir
