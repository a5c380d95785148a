#pragma once

#include <map>

#include <weir/operators/eigen/measurement.hpp>
#include <weir/operators/pca/stage.hpp>

namespace weir {

/// Where the features are in the tables of one schema.
struct TableBinding {
  std::shared_ptr<const Schema> schema{};
  std::vector<Index> places{};
  std::vector<std::uint64_t> keys{};
  Vector offsets{};
};

/// What a PcaSketch holds, for its solver.
struct PcaState {
  explicit PcaState(PcaOptions chosen)
      : options{std::move(chosen)}, plan{options.memory}, keys{options.seed} {}

  /// A column's key comes from its name, so that tables in any order of columns merge.
  [[nodiscard]] std::uint64_t key_of(const std::string& column) const;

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
  std::uint64_t width = 0;  ///< As declared for sparse rows, or 0.
  std::uint64_t first_id = 0;
  /// Taken off each value, by key, so that a large mean costs no digits.
  Shifts shifts;
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  std::uint64_t entries = 0;
  double faded_rows = 0;
  TableBinding binding;
};

/// Adds a vector of offsets to a sparse row.
void add_offsets(std::vector<Feature>& row, const std::map<std::uint64_t, double>& offsets,
                 double sign);

/// Feeds one batch to the state.
void add_batch(PcaState& state, const Batch& batch);

}  // namespace weir
