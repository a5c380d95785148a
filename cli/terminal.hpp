#pragma once

#include <string>
#include <string_view>

namespace weir::cli {

// Both first wipe any progress bar off the line.

void print(std::string_view text);
void warn(std::string_view message);

/// "--memory 2G", "--no-header" or "-k": a SpellOption.
std::string spell_option(std::string_view name, std::string_view value);

}  // namespace weir::cli
