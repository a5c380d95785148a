#pragma once

#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/eigen/exact/exact_solver.hpp>

namespace weir {

/// Answers from the state's store: with the sketch's proposal if the store proves that, and exactly
/// otherwise. Throws a BudgetError or a ScratchError if it cannot
/// finish, and Interrupted if it was stopped before it had any pairs.
void solve_store(const EigenState& state, const PairOptions& options, ExactSolve& solve,
                 Eigenpairs& result);

/// The same in `bytes` of memory, from a summary whose core has let nothing go.
void solve_whole_core(const Summary& summary, const EigenState& state, const PairOptions& options,
                      std::size_t bytes, Eigenpairs& result);

}  // namespace weir
