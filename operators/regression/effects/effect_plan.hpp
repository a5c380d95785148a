#pragma once

#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/store/key_buckets.hpp>

namespace weir {

/// What one look at the keys shows of an effect.
struct EffectCensus {
  std::size_t effect;  ///< Its place among the groupings.
  std::size_t most_groups;
  /// If its keys are whole numbers with few gaps, the lowest. They then need no table.
  std::optional<double> first_key{};
};

/// The sizes of an absorption. They follow from the data and the budget, and not from the threads.
///
/// The effect with the most groups is eliminated: the rows are dealt out by it, so that its groups
/// can be worked on a bucket at a time. The groups of the others are called levels here. They are
/// the unknowns of an iteration, and the only ones that have to fit in memory.
struct EffectPlan {
  /// Throws a BudgetError that names a sufficient budget.
  EffectPlan(const RegressionState& state, Index columns, const Workspace& workspace);

  /// Columns are worked on in vectors of that many.
  static constexpr Index columns_in_pack = 4;

  std::vector<EffectCensus> effects;  ///< The eliminated one comes first.
  KeyBuckets::Shape buckets;
  Index stride;  ///< The columns, and some that make up a pack.
  Index slab_rows;
  Index columns_in_iteration;   ///< How many are iterated on together.
  std::size_t graph_bytes = 0;  ///< For a better preconditioner, should that be needed.
  std::size_t bytes = 0;        ///< What all of this takes.
};

}  // namespace weir
