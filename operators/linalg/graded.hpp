#pragma once

#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// All eigenpairs of a positive semidefinite matrix whose rows may differ widely in scale, by
/// falling value. Each is as accurate as the rows that its vector touches allow, which is what
/// `residuals` then holds. `matrix` is used up.
Spectrum graded_eigenpairs(Matrix matrix);

}  // namespace weir
