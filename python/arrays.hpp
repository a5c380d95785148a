#pragma once

#include <pybind11/pybind11.h>

namespace weir::python {

/// Adds the functions that push NumPy arrays into a session, a slice at a time.
void bind_arrays(pybind11::module_& module);

}  // namespace weir::python
