#pragma once

#include <cstddef>

namespace weir {

/// weir runs many BLAS calls side by side, which is fastest, and gives the same bytes for every
/// thread count, if each call keeps to one thread. That is a setting of the whole process, so the
/// library leaves it to the program. Returns the number that was set before.
int set_blas_threads(int count);

/// Has BLAS map the buffers for that many calls side by side now. It would hang if it needed one
/// later and a limit on the address space left no room.
void reserve_blas_buffers(std::size_t count);

}  // namespace weir
