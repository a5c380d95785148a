#pragma once

#include "arguments.hpp"

namespace weir::cli {

/// Throws if `--report`, `--vectors` or the `--output` of a scoring command would replace a file
/// that it has plainly not written. A pattern such as *.csv after the option would otherwise cost
/// the first of the files.
void require_earlier_outputs(const Arguments& arguments);

}  // namespace weir::cli
