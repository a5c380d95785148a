#pragma once

#include <pybind11/pybind11.h>

#include <weir/jobs/answer.hpp>

namespace weir::python {

/// Text from the data need not be UTF-8.
pybind11::str to_str(std::string_view text);

/// The fields of an answer, from which weir/_results.py makes its classes.
pybind11::dict to_python(const Answer& answer);

}  // namespace weir::python
