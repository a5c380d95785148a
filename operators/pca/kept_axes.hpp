#pragma once

#include <weir/operators/pca/pca_state.hpp>

namespace weir {

/// The exact answer from the rows that a state has kept. It also sets the result's counts of rows.
/// Throws a BudgetError or a ScratchError if it cannot finish. The workspace must outlive it.
Axes kept_axes(const PcaState& state, const PairOptions& options, const Workspace& workspace,
               Components& result);

/// The ids of the rows that Axes::scores has.
IdRange scored_samples(const SampleStore& kept);

}  // namespace weir
