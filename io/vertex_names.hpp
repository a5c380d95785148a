#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weir {

inline constexpr std::size_t longest_vertex_name = 4096;

/// The id that a name stands for: its XXH3 hash. A number in its shortest spelling is its own id,
/// so that named and numbered inputs add up, and `name` is then emptied.
std::uint64_t vertex_id(std::string_view& name);

}  // namespace weir
