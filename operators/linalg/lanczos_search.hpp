#pragma once

#include <vector>

#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// Lanczos with thick restarts, for a matrix whose order is larger than the basis.
LongSpectrum lanczos_search(const LongHermitian& matrix, const LanczosOptions& options,
                            const Workspace& workspace);

/// The positions of the values, from the most wanted on.
std::vector<Index> by_merit(const Vector& values, Which which);

}  // namespace weir
