#pragma once

#include <vector>

#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// The places of the `count` features whose dispersion stands out most among those of a like mean,
/// and of any that tie with the last. This is Seurat's rule (Satija and others, 2015), as scanpy
/// has it. The moments are those of values that are not on a log scale.
std::vector<std::uint64_t> most_variable(const Vector& means, const Vector& variances,
                                         std::size_t count);

}  // namespace weir
