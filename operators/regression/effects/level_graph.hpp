#pragma once

#include <weir/operators/linalg/laplacian_factor.hpp>
#include <weir/operators/regression/effects/effect_index.hpp>

namespace weir {

/// The block of a LevelSystem that belongs to one effect is the Laplacian of a graph, in which each
/// eliminated group links the levels that it has. This factors the blocks of the effects with many
/// levels, which are the first. It gives nothing if that does not fit the plan.
std::optional<LaplacianFactor> factor_of_levels(const EffectIndex& index);

}  // namespace weir
