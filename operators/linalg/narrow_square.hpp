#pragma once

#include <cstddef>

namespace weir {

inline constexpr std::size_t widest_narrow_square = 104;

/// Adds a aᵀ to the upper triangle of c, where `a` has `size` values in each of `count` columns.
/// For so few, BLAS spends as long on packing and on the diagonal as on the products.
void add_narrow_square(const double* a, std::size_t stride, std::size_t size, std::size_t count,
                       double* c, std::size_t c_stride);

}  // namespace weir
