#pragma once

#include <map>
#include <unordered_set>

#include <weir/operators/eigen/sketch/measurement.hpp>
#include <weir/operators/pca/stage.hpp>

namespace weir {

/// How the ids of one schema of sparse rows become the state's.
struct FeatureBinding {
  [[nodiscard]] const Schema& schema() const { return *rows; }
  [[nodiscard]] bool selects(std::uint64_t id) const {
    return wanted.empty() || wanted.contains(id);
  }

  std::shared_ptr<const Schema> rows;
  std::uint64_t offset = 0;
  std::unordered_set<std::uint64_t> wanted{};
};

/// What a PcaSketch holds, for its solver.
struct PcaState {
  explicit PcaState(PcaOptions chosen)
      : options{std::move(chosen)}, plan{options.memory}, keys{options.seed} {}

  /// A column's key comes from its name, so that tables in any order of columns merge.
  [[nodiscard]] std::uint64_t key_of(const std::string& column) const;

  [[nodiscard]] bool must_stay_exact() const {
    return options.scale || options.method == EigenMethod::exact;
  }

  /// Throws a BudgetError if it must stay exact, and cannot with those features and that many more
  /// values and rows.
  void require_room(std::span<const std::uint64_t> feature_keys, std::size_t items) const;

  /// Moves on to the next stage that could hold all features. A sketch takes the shape of a saved
  /// one, if it is given.
  void advance(const Snapshot* saved_sketch = nullptr);
  void add(SparseRow row);

  /// Adds a saved stage of `count` rows, to each of which `offsets` must be added.
  void merge_stage(const Snapshot& other, const std::map<std::uint64_t, double>& offsets,
                   double count);

  PcaOptions options;
  MemoryPlan plan;
  Keys keys;
  std::unique_ptr<Stage> stage;
  std::vector<std::string> columns;  ///< Of a table; empty for sparse rows.
  std::vector<std::string> ignored_columns;
  std::vector<std::uint64_t> column_keys;
  Numbering numbering;
  bool guessed = false;  ///< The types of the columns are one producer's.
  /// Taken off each value, by key, so that a large mean costs no digits.
  Shifts shifts;
  std::map<std::uint64_t, double> roundings;  ///< As in Resolution.
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  std::uint64_t entries = 0;
  double faded_rows = 0;
  Published<RowBinding> table_binding;
  Published<FeatureBinding> feature_binding;

 private:
  [[nodiscard]] std::size_t features_ahead(std::size_t seen) const;
  [[noreturn]] void throw_inexact(std::size_t features) const;
};

/// Adds a vector of offsets to a sparse row.
void add_offsets(std::vector<Feature>& row, const std::map<std::uint64_t, double>& offsets,
                 double sign);

}  // namespace weir
