#pragma once

#include <functional>
#include <optional>

#include <weir/operators/key_index.hpp>
#include <weir/operators/regression/design.hpp>
#include <weir/operators/regression/panel.hpp>
#include <weir/operators/regression/sparse_panel.hpp>

namespace weir {

/// Turns the records of any input into rows of the model, finding columns by name.
class RowEncoder {
 public:
  /// `grown` is called after slots were added, and may throw if they do not fit.
  RowEncoder(Design& design, const RegressionOptions& options, std::function<void()> grown)
      : design_{design}, options_{options}, grown_{std::move(grown)} {}

  /// Readies the design for a batch. Call it before encode().
  void begin(const Batch& batch);

  enum class Outcome : std::uint8_t { taken, missing, weightless };

  /// Appends a record to the panel. A record past the last stands for a row without entries.
  /// Throws a RecordError, having appended nothing.
  Outcome encode(const Batch& batch, std::size_t record, Panel& panel);

  /// Up to `most` records from `first` on that need no encode(), which may be none.
  [[nodiscard]] PlainRows plain_rows(const Batch& batch, std::size_t first, std::size_t most) const;

  /// Fills the panel with all records, if they are sparse enough for that to pay and have no
  /// missing value. Returns whether it has.
  bool encode_sparse(const Batch& batch, SparsePanel& panel) const;

  /// The cluster of the record that was encoded last.
  [[nodiscard]] std::string cluster(const Batch& batch) const;

  /// The slot of each column, or KeyIndex::absent.
  [[nodiscard]] std::vector<std::uint32_t> column_slots() const;

  /// The first column that was found missing a value, for a message.
  [[nodiscard]] const std::string& first_missing() const { return first_missing_; }

  /// To be called when the design has changed by other means.
  void forget() { schema_.reset(); }

 private:
  void bind(const Schema& schema);
  void bind_columns();
  void discover_features(const Batch& batch);
  void choose_shifts(const Batch& batch);
  [[nodiscard]] std::uint64_t column_of(const Entry& entry, const Schema& schema) const;
  const double* row_of(const Batch& batch, std::size_t record);
  [[nodiscard]] bool any_missing(const double* row, std::size_t record);

  Design& design_;
  const RegressionOptions& options_;
  std::function<void()> grown_;

  std::shared_ptr<const Schema> schema_;
  std::vector<Column> columns_;  // For sparse rows, those of the table that they stand for.
  KeyIndex sparse_features_;     // For a growing design, the columns after the label.
  std::vector<Run> runs_;
  Vector offsets_;
  std::vector<std::pair<std::size_t, std::size_t>> factors_;  // Feature and column.
  std::optional<std::size_t> weight_column_;
  std::optional<std::size_t> cluster_column_;
  std::vector<std::vector<std::uint32_t>> level_slots_;  // For each factor, by the batch's codes.
  std::vector<double> dense_row_;
  const double* last_row_ = nullptr;
  std::string first_missing_;
};

}  // namespace weir
