#pragma once

#include <optional>
#include <vector>

#include <weir/operators/key_index.hpp>
#include <weir/operators/rows/feature_binding.hpp>
#include <weir/operators/rows/preprocessing.hpp>
#include <weir/operators/store/row_block.hpp>

namespace weir {

/// Some features, or else all.
class Selection {
 public:
  Selection() = default;
  explicit Selection(std::vector<std::uint64_t> ids);

  [[nodiscard]] bool takes_all() const { return ids_.empty(); }
  [[nodiscard]] const std::vector<std::uint64_t>& ids() const { return ids_; }  ///< Rising.

  /// Among ids(), or KeyIndex::absent.
  [[nodiscard]] std::uint32_t place_of(std::uint64_t id) const {
    if (places_.empty()) return index_.find(id);
    return places_[std::min<std::uint64_t>(id - ids_.front(), places_.size() - 1)];
  }

 private:
  std::vector<std::uint64_t> ids_;
  std::vector<std::uint32_t> places_;  // From the first id on, if they lie close together.
  KeyIndex index_;
};

/// What a PCA does to sparse rows: it normalises them, selects features, and takes logarithms.
struct SampleSteps {
  [[nodiscard]] bool changes_rows() const {
    return preprocessing.changes_values() || !features.takes_all() || !kept.takes_all();
  }

  /// Of the magnitudes in a row that count. It is NaN if one is missing.
  [[nodiscard]] double total_of(const RowList& rows, std::size_t row) const;

  /// Rows with a missing value are taken out, and their ids go to `dropped`. A partial row comes
  /// with its whole `total`. A fault is a RecordError that has the row's id for its record.
  void apply(RowList& rows, Buffer<std::uint64_t>& dropped, std::optional<double> total = {}) const;

  Preprocessing preprocessing{};
  Selection features{};
  /// Some of the features. If it is set, the others go, and these are numbered from 0.
  Selection kept{};
};

/// The sparse rows of a batch, each with its place there for its id.
RowList numbered_rows(const Batch& batch, const FeatureBinding& features);

}  // namespace weir
