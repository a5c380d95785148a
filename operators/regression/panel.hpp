#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <weir/engine/widest.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// Columns that follow each other both in the input and among the slots.
struct Run {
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
  std::span<const Run> runs{};
  const double* offsets = nullptr;

  /// Calls `visit(slot, value)` for the slots after the ones, in order.
  template <typename Visit>
  void for_each(std::size_t row, const Visit& visit) const {
    for (const Run run : runs) {
      const double* const from = cells + row * width + run.column;
      const double* const offset = offsets + run.slot;
      for (Index at = 0; at < run.length; ++at) visit(run.slot + at, from[at] + offset[at]);
    }
  }
};

/// Rows of the model on their way into the sums.
struct Panel {
  void reshape(std::size_t dense, std::size_t factor_count, Index capacity) {
    values.resize(to_index(dense), capacity);
    factors = factor_count;
    levels.resize(factors * to_size(capacity));
    rows = 0;
  }

  [[nodiscard]] bool full() const { return rows == values.cols(); }
  [[nodiscard]] std::size_t room() const { return to_size(values.cols() - rows); }
  [[nodiscard]] std::span<const std::uint32_t> levels_of(Index row) const {
    return {levels.data() + to_size(row) * factors, factors};
  }

  void append(const PlainRows& plain) {
    double* const first = values.col(rows).data();
    const auto slots = to_size(values.rows());
    for (std::size_t row = 0; row < plain.rows; ++row) first[row * slots] = 1;
    // Short rows leave nothing to vectorise, so they go column by column.
    for (const Run run : slots < 12 ? plain.runs : std::span<const Run>{}) {
      for (Index at = 0; at < run.length; ++at) {
        const double* const from = plain.cells + run.column + at;
        double* const to = first + run.slot + at;
        const double offset = plain.offsets[run.slot + at];
        for (std::size_t row = 0; row < plain.rows; ++row)
          to[row * slots] = from[row * plain.width] + offset;
      }
    }
    run_widest([&] {
      for (std::size_t row = 0; slots >= 12 && row < plain.rows; ++row)
        plain.for_each(
            row, [out = first + row * slots](Index slot, double value) { out[slot] = value; });
    });
    rows += to_index(plain.rows);
  }

  /// One column for each row: its dense slots, shifted, times the root of its weight.
  Matrix values;
  /// For each row, the slot of its level in each text column.
  std::vector<std::uint32_t> levels;
  std::size_t factors = 0;
  Index rows = 0;
};

}  // namespace weir
