#pragma once

#include <weir/operators/eigen/verdicts/verdict.hpp>
#include <weir/operators/store/row_matrix.hpp>

namespace weir {

/// Singular values without coordinates, and their unit vectors over the rows and over the columns
/// of a matrix. The chunks of an unresolved pair are empty.
struct SingularVectors {
  Verdicts verdicts;
  std::vector<Chunk> over_rows{};
  std::vector<Chunk> over_columns{};
  bool interrupted = false;
  std::string note{};
};

/// The top singular triplets of A, by Lanczos on AᵀA. There are fewer than asked for if A has too
/// few rows or columns. With `excluded`, a unit vector e, they are those of A (I - e eᵀ).
SingularVectors top_singular_vectors(const RowMatrix& matrix, const PairOptions& options,
                                     const Workspace& workspace, const Chunk& excluded = {});

/// A unit vector of that length at right angles to the others, which must be fewer.
Chunk orthogonal_vector(std::span<const Chunk> others, std::size_t length,
                        const Workspace& workspace);

}  // namespace weir
