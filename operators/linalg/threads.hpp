#pragma once

namespace weir {

/// weir runs many BLAS calls side by side, which is fastest, and gives the same bytes for every
/// thread count, if each call keeps to one thread. That is a setting of the whole process, so the
/// library leaves it to the program. Returns the number that was set before.
int set_blas_threads(int count);

}  // namespace weir
