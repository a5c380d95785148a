#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include <weir/engine/buffer.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/measurement.hpp>

namespace weir {

/// How heavy each row is, in a hashed table that any number of rows may share.
///
/// Since |uᵢ| ≤ ‖row i‖ / |λ|, only heavy rows matter to an eigenvector. Mass is the sum of
/// magnitudes, because a sum of squares would lose a value that arrives in many small pieces.
class RowMasses {
 public:
  struct Cell {
    double all;
    double spilled;  ///< Of the entries that went into the sketch.
  };

  explicit RowMasses(std::size_t bytes) : cells_{std::min(bytes / sizeof(Cell), most_cells)} {}

  [[nodiscard]] Cell& cell(std::uint64_t key) {
    return cells_[((key >> 40U) * cells_.size()) >> 24U];
  }
  [[nodiscard]] const Cell& cell(std::uint64_t key) const {
    return cells_[((key >> 40U) * cells_.size()) >> 24U];
  }
  [[nodiscard]] std::span<const Cell> cells() const { return cells_.span(); }

  // GCC drops a call that does nothing but prefetch, unless it is inlined first.
  [[gnu::always_inline]] void prefetch(std::span<const Entry> entries, std::size_t at) const {
    constexpr std::size_t ahead = 16;
    if (at + ahead >= entries.size()) return;
    __builtin_prefetch(&cell(entries[at + ahead].row));
    __builtin_prefetch(&cell(entries[at + ahead].column));
  }

  /// What other rows add to a cell on average.
  [[nodiscard]] double background() const { return total / static_cast<double>(cells_.size()); }

  /// Orders entries by |value| times the masses of their row and column above the background, as
  /// a logarithm, so that no product overflows. The low bits break ties at random.
  static std::uint32_t priority(const Entry& entry, double magnitude, double row_excess,
                                double column_excess) {
    // A negative excess has a negative logarithm here, so the entry's own magnitude replaces it.
    const auto log = [](double x) { return std::bit_cast<std::int64_t>(x) >> 42U; };
    const std::int64_t own = log(magnitude);
    const auto sum = static_cast<std::uint32_t>(own + std::max(log(row_excess), own) +
                                                std::max(log(column_excess), own));
    return sum << 8U | static_cast<std::uint32_t>((entry.row + 3 * entry.column) >> 32U & 0xffU);
  }

  /// How much a priority changes when all values double.
  static constexpr double priority_per_octave = 3 << 18U;

  [[nodiscard]] std::uint32_t priority(const Entry& entry, double magnitude,
                                       double background) const {
    return priority(entry, magnitude, cell(entry.row).all - background,
                    cell(entry.column).all - background);
  }

  void scale(double factor);
  void save(Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot);

  double total = 0;

 private:
  static constexpr std::size_t most_cells = std::size_t{1} << 24U;
  PageArray<Cell> cells_;
};

inline void RowMasses::scale(double factor) {
  total *= factor;
  for (Cell& each : cells_.span()) each = {each.all * factor, each.spilled * factor};
}

inline void RowMasses::save(Snapshot& snapshot) const {
  snapshot.facts["mass"] = total;
  snapshot.view("row masses", cells());
}

inline void RowMasses::merge(const Snapshot& snapshot) {
  const auto other = snapshot.array<Cell>("row masses", cells_.size());
  total += snapshot.fact<double>("mass");
  for (std::size_t at = 0; at < other.size(); ++at) {
    cells_[at] = {cells_[at].all + other[at].all, cells_[at].spilled + other[at].spilled};
  }
}

}  // namespace weir
