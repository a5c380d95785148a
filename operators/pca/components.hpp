#pragma once

#include <array>
#include <string>
#include <vector>

#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/rows/numbering.hpp>

namespace weir {

/// The eigenpairs of the covariance, whose divisor is n - 1.
struct Components : Eigenpairs {
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  double total_variance = 0;
  std::vector<std::string> ignored_columns{};  ///< Text columns of a table.
  Numbering numbering{};                       ///< Of the features of sparse rows.
  std::uint64_t variable_features = 0;         ///< That PcaOptions::variable has selected.

  /// With PairOptions::sparsity: for each pair, a unit direction with no more coordinates than
  /// that. Its `value` is the variance along it. Scores are then on these.
  std::optional<Eigenpairs> sparse{};
  /// With PairOptions::scores: a column for each pair, and a row for each sample. A dropped
  /// sample and an unresolved pair have NaN.
  std::shared_ptr<const WholeVectors> scores{};
  /// With PcaOptions::preview: the first two scores of some samples.
  std::vector<std::array<double, 2>> preview{};
};

}  // namespace weir
