#pragma once

#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// Lanczos finds each eigenvalue only to the rounding of the largest. This finds those again that
/// are swamped by it because a few rows are far heavier than the rest.
///
/// Afterwards `residuals` bound the whole error of each value, and `precise` tells whether that is
/// small against the value, or the value is zero within the rounding of its own rows.
void bring_to_own_precision(const LongHermitian& matrix, const LanczosOptions& options,
                            const Workspace& workspace, LongSpectrum& found);

}  // namespace weir
