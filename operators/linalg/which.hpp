#pragma once

#include <cmath>
#include <cstdint>

#include <weir/engine/choices.hpp>

namespace weir {

/// Which end of the spectrum is wanted.
enum class Which : std::uint8_t { largest, smallest, magnitude };
constexpr auto choices(Which /*tag*/) { return words("largest", "smallest", "magnitude"); }

/// Larger for a value that comes earlier in the answer.
inline double sort_key(double value, Which which) {
  if (which == Which::magnitude) return std::abs(value);
  return which == Which::largest ? value : -value;
}

}  // namespace weir
