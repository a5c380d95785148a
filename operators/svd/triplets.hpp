#pragma once

#include <string>
#include <vector>

#include <weir/operators/eigen/eigenpairs.hpp>

namespace weir {

/// Singular values, with their left vectors in place of eigenvectors. A v = σ u, and the largest
/// coordinate of each u is positive.
struct Triplets : Eigenpairs {
  /// Has the coordinates of the right vectors, for the same pairs.
  Eigenpairs right{};
  bool edge_list = false;                      ///< Some input was read as one.
  std::vector<std::string> ignored_columns{};  ///< Text columns of a table.
};

}  // namespace weir
