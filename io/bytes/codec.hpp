#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace weir {

/// One decompression library behind one small contract.
class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  /// Moves what it can, and advances both spans past what it has used. Returns whether it is at the
  /// end of a frame, and stops there. Throws an InputError on corrupt data.
  virtual bool step(std::span<char>& input, std::span<char>& output) = 0;

  /// The memory that the current frame may come to use.
  [[nodiscard]] virtual std::size_t footprint() const = 0;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Codec> another() const = 0;

  /// The length of the frame at the front, if all of it is there and its end shows without
  /// decompressing it. Otherwise 0.
  [[nodiscard]] virtual std::size_t frame_bytes(std::string_view /*input*/) const { return 0; }

  /// For a library that works side by side on its own, within `bytes`.
  virtual void use_threads(std::size_t /*count*/, std::size_t /*bytes*/) {}

  [[noreturn]] void truncated() const;
};

inline constexpr std::size_t longest_magic = 6;

/// Whether more bytes could still turn `head` into the magic of a codec.
bool could_be_magic(std::string_view head);

/// The codec whose magic bytes begin `head`, or null for plain data.
std::unique_ptr<Codec> codec_for(std::string_view head);

}  // namespace weir
