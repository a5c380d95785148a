#pragma once

#include <cstdint>

#include <weir/engine/memory.hpp>

// What weir and its helper programs agree on. A helper is started as
//   weir-NAME VERSION THREADS ROOM ARGUMENTS...
// and writes frames to its standard output. ROOM is the bytes that its buffers may take. A
// helper that takes requests reads them from its standard input.
namespace weir::helper {

/// It changes with the frames, and with what any helper writes in them.
inline constexpr std::uint64_t version = 1;

/// The descriptor of the memory that a helper shares with weir, if there is any.
inline constexpr int shared_descriptor = 3;

/// The room that a helper has at any budget.
inline constexpr std::size_t least_room = 8_MiB;

/// The progress of a helper that has read all of its file.
inline constexpr std::uint64_t whole_file = 1U << 20U;

inline constexpr std::size_t longest_message = 4_KiB;

/// The exit status of a helper that has found itself in an endless loop.
inline constexpr int stuck_status = 3;

/// It is followed by `bytes` bytes.
struct Frame {
  // NOLINTNEXTLINE(performance-enum-size): a smaller one would leave unset bytes in a frame.
  enum class Kind : std::uint32_t {
    data,     ///< The next bytes of the stream. `amount` is the progress.
    memory,   ///< The buffers now take `amount`, and the text says for what. Beyond ROOM it ends.
    failure,  ///< The text says what is wrong with the file.
    end,
  };

  Kind kind = Kind::data;
  std::uint32_t bytes = 0;
  std::uint64_t amount = 0;
};

}  // namespace weir::helper
