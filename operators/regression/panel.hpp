#pragma once

#include <cstdint>
#include <vector>

#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// Rows of the model on their way into the sums.
struct Panel {
  void reshape(std::size_t dense, std::size_t factor_count, Index capacity) {
    values.resize(to_index(dense), capacity);
    factors = factor_count;
    levels.resize(factors * to_size(capacity));
    rows = 0;
  }

  [[nodiscard]] bool full() const { return rows == values.cols(); }
  [[nodiscard]] std::span<const std::uint32_t> levels_of(Index row) const {
    return {levels.data() + to_size(row) * factors, factors};
  }

  /// One column for each row: its dense slots, shifted, times the root of its weight.
  Matrix values;
  /// For each row, the slot of its level in each text column.
  std::vector<std::uint32_t> levels;
  std::size_t factors = 0;
  Index rows = 0;
};

}  // namespace weir
