#pragma once

#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {

/// Fills in the coefficients, their tests, and the figures of the whole fit. `whole_design` is the
/// model's, or else the one that effects were absorbed from.
void sum_up(Fit& fit, const Estimate& estimate, const Model& model, const Design& whole_design,
            const FitOptions& options);

}  // namespace weir
