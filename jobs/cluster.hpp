#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace weir {

/// The processes that share a pass. By default there is one.
struct Cluster {
  std::uint32_t rank = 0;
  std::uint32_t size = 1;
  /// Streams of bytes between ranks. Sending nothing ends one, and receiving then comes up short.
  std::function<void(std::uint32_t to, std::string_view)> send{};
  std::function<std::size_t(std::uint32_t from, std::span<char>)> receive{};
};

}  // namespace weir
