#pragma once

#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/eigenpairs.hpp>

namespace weir {

/// What the exact answer for `count` pairs would take, if the same input were read again.
ExactNeeds exact_needs(const EigenState& state, const Summary& summary, std::size_t count);

/// A budget at which MAM* alone recovers the whole matrix, or 0 if it has too many rows.
std::size_t memory_to_recover(const EigenState& state, const Summary& summary);

}  // namespace weir
