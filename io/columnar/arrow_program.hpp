#pragma once

#include <weir/io/helper/helper_program.hpp>

namespace weir {

extern const HelperProgram arrow_program;

}  // namespace weir
