#pragma once

#include <atomic>

#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/rows/feature_binding.hpp>
#include <weir/operators/rows/row_binding.hpp>
#include <weir/operators/rows/sample_numbers.hpp>
#include <weir/operators/store/row_matrix.hpp>
#include <weir/operators/svd/svd_sketch.hpp>

namespace weir {

/// What the inputs of an SVD have said about its rows and columns.
struct MatrixShape {
  enum class Form : std::uint8_t { unknown, entries, table, sparse_rows };

  static Form form_of(const Schema& schema);
  [[nodiscard]] bool stacks() const { return form == Form::table || form == Form::sparse_rows; }

  /// The ids that exist even without an entry.
  [[nodiscard]] IdRange rows() const;
  [[nodiscard]] IdRange columns() const;

  void save(Snapshot& snapshot) const;
  static MatrixShape load(const Snapshot& snapshot);

  Form form = Form::unknown;
  bool edge_list = false;
  std::uint64_t declared_rows = 0;  ///< By inputs of entries.
  SampleNumbers samples{};          ///< Of rows that are stacked.
  Numbering numbering{};            ///< Of the columns.
  std::vector<std::string> column_names{};
  std::vector<std::string> ignored_columns{};
};

/// What an SvdSketch holds, for its solver.
struct SvdState {
  explicit SvdState(const SvdOptions& chosen);

  SvdOptions options;
  /// Its store has the entries of A, and its sketch is that of [0 A; Aᵀ 0].
  EigenSketch dilation;
  MatrixShape shape;
  Published<RowBinding> table_binding;
  Published<FeatureBinding> feature_binding;
  /// What was last added to a record's place in its input, to number it. A guess for prepare().
  std::atomic<std::uint64_t> row_offset = 0;
};

/// The three steps of a Sink.
void prepare_matrix(const SvdState& state, const Batch& batch, std::any& work);
void admit_matrix(SvdState& state, const Batch& batch, std::any& work);
void apply_matrix(SvdState& state, const Batch& batch, std::any& work);

/// Takes in another input's or state's word on the shape, but for its stacked rows. Throws an
/// InputError, and changes nothing, if they do not go together.
void include_shape(MatrixShape& shape, const MatrixShape& other);

}  // namespace weir
