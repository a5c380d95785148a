#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// Columns that follow each other both in the input and among the slots.
struct ColumnRun {
  Index column;
  Index slot;
  Index length;
};

/// Complete rows of plain numbers, where they lie in a batch. A slot's value is its column's plus
/// its offset, and the ones are implied.
struct PlainRows {
  const double* cells = nullptr;
  std::size_t rows = 0;
  std::size_t width = 0;
  std::span<const ColumnRun> runs{};
  const double* offsets = nullptr;

  /// Calls `visit(slot, value)` for the slots after the ones, in order.
  template <typename Visit>
  void for_each(std::size_t row, const Visit& visit) const {
    for (const ColumnRun run : runs) {
      const double* const from = cells + row * width + run.column;
      const double* const offset = offsets + run.slot;
      for (Index at = 0; at < run.length; ++at) visit(run.slot + at, from[at] + offset[at]);
    }
  }
};

/// Rows on their way into the sums.
struct Panel {
  void reshape(std::size_t dense, std::size_t factor_count, Index capacity) {
    values.resize(to_index(dense), capacity);
    factors = factor_count;
    levels.resize(factors * to_size(capacity));
    level_values.resize(levels.size());
    rows = 0;
  }

  [[nodiscard]] bool full() const { return rows == values.cols(); }
  [[nodiscard]] std::size_t room() const { return to_size(values.cols() - rows); }
  [[nodiscard]] std::span<const std::uint32_t> levels_of(Index row) const {
    return {levels.data() + to_size(row) * factors, factors};
  }

  [[nodiscard]] std::span<const double> level_values_of(Index row) const {
    return {level_values.data() + to_size(row) * factors, factors};
  }

  void append(const PlainRows& plain);

  /// One column for each row: its dense slots, shifted, times the root of its weight.
  Matrix values;
  /// For each row, the slot of its level in each text column.
  std::vector<std::uint32_t> levels;
  /// The row's value in each of those slots, times the root of its weight.
  std::vector<double> level_values;
  std::size_t factors = 0;
  Index rows = 0;
};

}  // namespace weir
