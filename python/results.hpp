#pragma once

#include <pybind11/pybind11.h>

namespace weir::python {

/// Adds the result structs, as read-only classes.
void bind_results(pybind11::module_& module);

}  // namespace weir::python
