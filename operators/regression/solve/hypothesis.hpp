#pragma once

#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {

/// All but the p-value. The coefficients are in `fit` already. Throws an OptionError with the place
/// of a name that none of them has, or of a term that is not linear.
WaldTest test_hypothesis(const std::string& hypothesis, const Fit& fit, const Estimate& estimate,
                         const Design& whole_design);

}  // namespace weir
