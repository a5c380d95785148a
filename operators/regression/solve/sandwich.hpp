#pragma once

#include <weir/operators/regression/kept/kept_rows.hpp>
#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {

struct RobustRows {
  Sweep sweep;  ///< Over all slots of the model's design. It may be unset if no row was kept.
  double count;
  double freedom;  ///< n - K, for the correction of small samples.
};

/// Replaces the covariance by one that is robust to clusters, or else to unequal variances.
void make_robust(Estimate& estimate, const Model& model, const RegressionState& state,
                 const RobustRows& rows, const Workspace& workspace, Fit& fit);

}  // namespace weir
