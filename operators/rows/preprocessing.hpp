#pragma once

#include <functional>

#include <weir/engine/sketch.hpp>

namespace weir {

/// What is done to rows on their way into a PCA, and to new rows on their way to their scores.
struct Preprocessing {
  bool normalize = false;
  bool log1p = false;
  bool samples_in_columns = false;  ///< For the reader: ReadOptions::transpose.
  bool totals_of_features = false;  ///< Normalising counts only the selected columns.

  [[nodiscard]] bool totals_all_columns() const { return normalize && !totals_of_features; }
  [[nodiscard]] bool changes_values() const { return normalize || log1p; }

  /// Whether a position in a table, or an id of sparse rows, will be used.
  using IsSelected = std::function<bool(std::uint64_t)>;

  void apply(Batch& batch, const IsSelected& is_selected) const;
};

/// The total that normalize_rows gives each row, as is usual for single-cell counts.
inline constexpr double normalized_total = 10'000;

/// Scales each row so that its magnitudes add up to normalized_total. If one is missing, all are.
void normalize_rows(Batch& batch);

/// Replaces each value x by log(1 + x).
void log1p_values(Batch& batch);

/// Throws a RecordError for that record unless log(1 + value) exists.
void require_logarithm(std::size_t record, double value);

/// Sorts a sparse row by column, and moves the sum of a repeated position into its first entry.
void combine_repeats(std::span<Entry> row);

}  // namespace weir
