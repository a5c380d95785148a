#pragma once

#include <atomic>
#include <map>

#include <weir/operators/eigen/sketch/measurement.hpp>
#include <weir/operators/pca/sample_steps.hpp>
#include <weir/operators/pca/stage.hpp>
#include <weir/operators/rows/sample_store.hpp>
#include <weir/operators/store/row_matrix.hpp>

namespace weir {

/// How the sparse rows of one schema become the state's samples.
struct SparseBinding {
  [[nodiscard]] const Schema& schema() const { return features.schema(); }

  FeatureBinding features;
  SampleSteps steps{};
};

/// What a PcaSketch holds, for its solver: the rows themselves, or else their sums.
struct PcaState {
  explicit PcaState(PcaOptions chosen);

  /// A column's key comes from its name, so that tables in any order of columns merge.
  static std::uint64_t key_of(Keys keys, const std::string& column);
  static std::size_t store_bytes(const MemoryPlan& plan) { return plan.state / 4 * 3; }

  [[nodiscard]] bool started() const { return kept || stage; }
  [[nodiscard]] bool must_stay_exact() const {
    return options.scale || options.method == EigenMethod::exact;
  }
  /// The option that only the rows themselves can serve, or nothing.
  [[nodiscard]] std::string need_for_rows() const;

  /// Sets `columns` and their keys.
  void name_columns(std::vector<std::string> names);

  [[nodiscard]] IdRange feature_ids() const;
  [[nodiscard]] std::uint64_t key_of_feature(std::uint64_t id) const {
    return columns.empty() ? keys.key(id) : column_keys.at(id);
  }
  [[nodiscard]] SampleSteps sample_steps() const;  ///< For sparse rows.
  [[nodiscard]] Resolution resolution() const;

  /// What is done to the rows of a table. Without chosen features, its first columns make the
  /// totals.
  [[nodiscard]] Preprocessing table_steps() const;
  /// Throws an InputError if earlier rows had their totals from another number of columns.
  void include_totalled_columns(std::size_t count);

  void keep_rows();

  /// Whether the covariance of all features fits, as far as they are known.
  [[nodiscard]] bool covariance_fits() const;

  /// Begins the sums. A sketch takes the shape of a saved one, if it is given.
  void begin_sums(const Snapshot* saved_sketch = nullptr);

  /// Throws a BudgetError if it must stay exact, and cannot with those features.
  void require_room(std::span<const std::uint64_t> feature_keys) const;

  /// Moves on from the covariance to a sketch.
  void advance(const Snapshot* saved_sketch = nullptr);
  void add(SparseRow row);

  /// Adds a saved stage of `count` rows, to each of which `offsets` must be added.
  void merge_stage(const Snapshot& other, const Shifts& offsets, double count);

  PcaOptions options;
  MemoryPlan plan;
  Keys keys;
  std::shared_ptr<Scratch> scratch;

  /// The rows of a table are kept transformed and shifted, and sparse rows as they came.
  std::optional<SampleStore> kept;
  std::atomic<bool> keeps_rows = false;    ///< The same, for the batches that are being prepared.
  bool has_missing = false;                ///< Among the kept values.
  std::uint64_t earlier_dropped_rows = 0;  ///< Those that are not among the kept ones.
  std::string scratch_failure;             ///< Why scratch could not take them, if that happened.
  std::unique_ptr<Stage> stage;

  std::vector<std::string> columns;  ///< Of a table; empty for sparse rows.
  std::vector<std::string> ignored_columns;
  std::vector<std::uint64_t> column_keys;
  std::vector<std::string> feature_names;  ///< Of sparse rows, if they have any.
  /// How many columns of a table make a row's total, if those are more than the features.
  std::size_t totalled_columns = 0;
  Numbering numbering;
  bool guessed = false;  ///< The types of the columns are one producer's.
  /// Taken off each value, so that a large mean costs no digits.
  Shifts shifts;
  std::map<std::uint64_t, double> roundings;  ///< By key, as in Resolution, for all but doubles.
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  std::uint64_t entries = 0;
  double faded_rows = 0;
  std::optional<Batch> first_rows;  ///< For PcaOptions::preview.
  Published<RowBinding> table_binding;
  Published<SparseBinding> sparse_binding;

 private:
  [[nodiscard]] std::size_t features_ahead() const;
  [[noreturn]] void throw_inexact(std::size_t features) const;
};

/// Adds a vector of offsets to a sparse row.
void add_offsets(std::vector<Feature>& row, const Shifts& offsets, double sign);

std::size_t numeric_columns(const Schema& schema);
/// Throws an InputError if both counts are known, and differ.
void require_same_totals(std::size_t earlier, std::size_t count);

void require_two_rows(std::uint64_t rows);

}  // namespace weir
