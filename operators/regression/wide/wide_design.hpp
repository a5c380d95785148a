#pragma once

#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/store/arrangement.hpp>

namespace weir {

/// Products with all the columns A of a wide design, the target among them. W has the weights of
/// the rows, and μ the means of the columns, or zeros if there is no intercept.
class WideDesign {
 public:
  WideDesign(const RegressionState& state, const Workspace& workspace);

  /// The column of the store at each place of a vector.
  [[nodiscard]] const std::vector<std::uint64_t>& columns() const { return columns_; }
  /// Negative if no row has that column.
  [[nodiscard]] Index place_of(std::uint64_t column) const;

  /// out = (A - 1μᵀ)ᵀ W (A - 1μᵀ) v, in one sweep where that loses no digits.
  void multiply(Vector& v, Vector& out) const;

  /// The same in two sweeps. It returns vᵀ out, summed from the rows.
  double multiply_carefully(Vector& v, Vector& out) const;

  std::uint64_t rows = 0;  ///< That have a weight.
  std::uint64_t dropped_rows = 0;
  Vector means;
  Vector squares;  ///< The diagonal of the product.
  std::vector<bool> is_listed;

 private:
  void read_weights(std::uint64_t column);
  void add_summed_columns();
  void measure_columns(bool centre);
  double products(Vector& v, double constant, Vector& out, double& sum) const;
  [[nodiscard]] Chunk stored_part(Vector& v) const;

  const RegressionState& state_;
  Arrangement arranged_;
  std::vector<std::uint64_t> columns_;
  Workspace::Lease lease_;  // For the vectors of the columns.
  std::optional<RowMatrix> matrix_;
  Chunk of_rows_;
  Chunk weights_;             // Empty without any.
  double unlisted_rows_ = 0;  // That have no entry, and lie outside the matrix.
  double weight_ = 0;
  bool means_are_small_ = true;

  Gram summed_;  // The rows from before the design became wide.
  std::vector<Index> places_of_slots_;
};

}  // namespace weir
