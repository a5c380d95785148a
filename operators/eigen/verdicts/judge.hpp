#pragma once

#include <weir/operators/eigen/verdicts/readings.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {

/// What is known of the spectrum apart from the trials.
struct Surroundings {
  /// Bounds on the sort_keys of the first, second, ... eigenvalue. The last holds for all later
  /// ones.
  Vector ceilings;
  /// The mean eigenvalue, round which the bulk of the spectrum lies.
  double centre = 0;
};

/// Up to `options.count` pairs with their errors and ranks, and the floor below which others may
/// be missing. A pair is listed as unresolved only if its eigenvalue certainly exists.
Verdicts judge(const Trials& trials, const Readings& readings, const Surroundings& surroundings,
               const PairOptions& options);

}  // namespace weir
