#pragma once

#include <vector>

#include <weir/engine/sketch.hpp>

namespace weir {

/// What is done to rows on their way to a PCA. A state records it, so that new rows get the same.
struct Preprocessing {
  bool normalize = false;
  bool log1p = false;
  bool samples_in_columns = false;  ///< For the reader: ReadOptions::transpose.

  /// To be added to the graph, in this order.
  [[nodiscard]] std::vector<Operator> operators() const;
};

/// The total that normalize_rows gives each row, as is usual for single-cell counts.
inline constexpr double normalized_total = 10'000;

/// Scales each row so that its magnitudes add up to normalized_total.
void normalize_rows(Batch& batch);

/// Replaces each value x by log(1 + x).
void log1p_values(Batch& batch);

/// Sorts each sparse row by column, and moves the sum of a repeated position into its first entry.
void combine_repeats(Batch& batch);

/// The same for one row.
void combine_row_repeats(std::span<Entry> row);

}  // namespace weir
