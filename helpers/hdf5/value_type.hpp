#pragma once

#include <cstddef>

#include "node.hpp"

namespace weir::hdf5 {

/// How the numbers of a dataset are held in memory: in this machine's byte order, and in 1, 2, 4
/// or 8 bytes.
struct ValueType {
  /// Throws unless they are integers, floats or booleans.
  explicit ValueType(const Node& dataset);

  char kind = 'i';  ///< As in NumberType.
  std::size_t bytes = 0;
  std::size_t stored_bytes = 0;
  Handle in_memory;
  bool converted = false;  ///< The file has them in another form.
};

/// Calls `action` with a zero of the unsigned type that has that many bytes.
template <typename Action>
void with_word(std::size_t bytes, const Action& action) {
  if (bytes == sizeof(std::uint8_t)) action(std::uint8_t{});
  if (bytes == sizeof(std::uint16_t)) action(std::uint16_t{});
  if (bytes == sizeof(std::uint32_t)) action(std::uint32_t{});
  if (bytes == sizeof(std::uint64_t)) action(std::uint64_t{});
}

}  // namespace weir::hdf5
