#pragma once

#include <cstddef>
#include <span>

namespace weir {

class ByteStream {
 public:
  /// No bytes and no end means that the other side is idle for now.
  struct Read {
    std::size_t bytes = 0;
    bool ended = false;
  };

  virtual ~ByteStream() = default;

  /// Gives what is there, after waiting a few hundredths of a second at most.
  virtual Read read(std::span<char> into) = 0;

  /// The memory that it may come to need, as far as its first bytes show.
  [[nodiscard]] virtual std::size_t footprint() const { return 0; }
};

/// Thrown through a reader that is waiting for input when the pass stops.
struct Stopped {};

}  // namespace weir
