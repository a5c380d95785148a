#pragma once

#include <weir/operators/regression/intake/regression_intake.hpp>

// The way of rows into the store, and into the means of groups.
namespace weir {

/// Encodes the usable rows of a batch for the store, if that needs no order and little room.
void encode_for_keeping(const Batch& batch, PreparedRows& prepared);

void keep_rows(RegressionState& state, const Batch& batch, const PreparedRows& prepared);
void add_to_group_means(RegressionState& state, const Batch& batch, const PreparedRows& prepared);

}  // namespace weir
