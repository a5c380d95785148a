#pragma once

#include <weir/engine/sharded_updates.hpp>
#include <weir/operators/eigen/summary/row_masses.hpp>

namespace weir {

/// Adds entries to the masses of their rows, and tells the heavy ones from the light. Each is
/// judged by the masses that came before it, whether that is done in one loop or shard by shard.
class Weighing {
 public:
  /// Of the magnitudes of light entries.
  struct Sums {
    double mass = 0;
    double squares = 0;
  };

  struct Gate {
    std::uint32_t threshold;  ///< Entries of a lower priority are light, and count as spilled.
    double typical;           ///< For RowMasses::allowance().
  };

  Sums weigh(const HalfEntries& half, Gate gate, RowMasses& masses);

  /// The positions of the others, rising. They last until the next weigh().
  [[nodiscard]] std::span<const std::uint32_t> heavy() const {
    return {heavy_.data(), heavy_count_};
  }

  /// For entries that were heavy once.
  Sums count_spilled(const HalfEntries& half, RowMasses& masses);

 private:
  ShardedUpdates shards_;
  Buffer<std::uint32_t> heavy_;
  std::size_t heavy_count_ = 0;
  Buffer<double> seen_;   // The mass that each end of each entry found in its cell.
  Buffer<double> light_;  // Each entry's magnitude, or 0 if it is heavy.
};

}  // namespace weir
