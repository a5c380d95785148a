#pragma once

namespace weir {

/// weir runs many BLAS calls side by side, which is fastest, and gives the same bytes for every
/// thread count, if each call keeps to one thread. This sets that for the whole process, so the
/// library leaves the choice to the program.
void use_one_blas_thread();

}  // namespace weir
