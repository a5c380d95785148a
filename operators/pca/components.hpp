#pragma once

#include <string>
#include <vector>

#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/rows/linear_scores.hpp>

namespace weir {

/// The eigenpairs of the covariance, whose divisor is n - 1.
struct Components : Eigenpairs {
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  double total_variance = 0;
  std::vector<std::string> ignored_columns{};  ///< Text columns of a table.
  /// For score_rows(): the sparse components that were resolved, as "pc1", "pc2", ...
  LinearScores scores{};
};

}  // namespace weir
