#pragma once

#include "arguments.hpp"

namespace weir::cli {

/// Throws unless every output of the call can be written without destroying another file of it.
void check_outputs(const Arguments& arguments);

}  // namespace weir::cli
