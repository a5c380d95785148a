#pragma once

#include <string_view>

namespace weir::cli {

// Both first wipe any progress bar off the line.

void print(std::string_view text);
void warn(std::string_view message);

}  // namespace weir::cli
