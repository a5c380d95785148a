#pragma once

#include <optional>

#include <weir/operators/eigen/exact/exact_solver.hpp>
#include <weir/operators/eigen/summary/summary.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {

/// Tests with one sweep of the store whether the wanted eigenvectors sit on the rows that the
/// proposal names. If so, it gives the pairs of those rows, with `residuals` that bound how far
/// each value is from the matrix's eigenvalue of the same rank.
///
/// `proposal` holds keys, and comes from `proposer`.
std::optional<StoredSpectrum> prove(const EntryStore& store, const HalfRule& rule,
                                    const Summary& proposer, const Pairs& proposal,
                                    const PairOptions& options, const Workspace& workspace);

}  // namespace weir
