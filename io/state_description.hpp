#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <weir/io/state_file.hpp>

// What the writer and the reader of state files share.
namespace weir {

inline constexpr std::string_view state_magic{"\x89WEIRST\n", 8};
inline constexpr std::size_t state_piece_bytes = 1_MiB;

/// What follows the version in a file of format 2.
struct StateHeader {
  std::uint32_t saves;  ///< Each replaces the one before, but for its log, which it continues.
  std::uint32_t open;   ///< 1 if a save that was cut short may follow.
};

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// A state without the content of its arrays and its log.
struct StateDescription {
  State state;
  std::map<std::string, std::uint64_t> array_bytes{};
  std::vector<std::uint64_t> segment_bytes{};
};

/// It lists the log from `first_segment` on.
std::string pack_description(const State& state, std::size_t first_segment);
StateDescription unpack_description(std::string_view packed);

[[noreturn]] void throw_damaged(std::string_view cause);

}  // namespace weir
