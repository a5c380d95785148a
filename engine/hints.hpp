#pragma once

#include <functional>
#include <string>
#include <string_view>

// A message of the library names an option by its field, as `memory` or `memory=2G`. Each front end
// spells that in its own way.
namespace weir {

/// Gives the spelling of an option with a value, which may be empty.
using SpellOption = std::function<std::string(std::string_view name, std::string_view value)>;

std::string spell_hints(std::string_view message, const SpellOption& spell);

}  // namespace weir
