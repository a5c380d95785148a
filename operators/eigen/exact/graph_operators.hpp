#pragma once

#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/eigen/exact/exact_solver.hpp>

// The matrices that are made from a graph's, and need all of its edges.
namespace weir {

/// Throws an InputError if a weight in the store is negative or complex.
void require_plain_weights(const EigenState& state, const Workspace& workspace);

/// Replaces the product with A by that with D^-½ A D^-½, where D holds the sums of A's rows. A
/// vertex of degree 0 has a row of zeros.
void normalize_by_degrees(LongHermitian& matrix, const Workspace& workspace);

/// One pair, whose vector sums to 1.
void solve_pagerank(const EigenState& state, const PairOptions& options, ExactSolve& solve,
                    Eigenpairs& result);

}  // namespace weir
