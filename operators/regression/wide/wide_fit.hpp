#pragma once

#include <weir/engine/sketch.hpp>
#include <weir/operators/regression/fit.hpp>
#include <weir/operators/regression/regression_state.hpp>

namespace weir {

/// Solves by conjugate gradients on the store. There are no standard errors.
void fit_wide(const RegressionState& state, const FitOptions& options, Fit& fit);

Operator wide_predictor(const RegressionState& state, const Fit& fit,
                        std::function<void()> not_estimable);

}  // namespace weir
