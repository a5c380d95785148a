#pragma once

#include <variant>

#include <pybind11/pybind11.h>

#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/fit.hpp>

namespace weir::python {

/// Adds the result structs, as read-only classes.
void bind_results(pybind11::module_& module);

pybind11::object to_python(std::variant<Eigenpairs, Components, Fit> result);

}  // namespace weir::python
