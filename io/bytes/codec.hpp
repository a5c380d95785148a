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

  /// Moves what it can, and advances both spans past what it has used. Returns whether the data
  /// could rightly end here. Throws an InputError on corrupt data.
  virtual bool step(std::span<char>& input, std::span<char>& output) = 0;

  /// The memory that the current frame may come to use.
  [[nodiscard]] virtual std::size_t footprint() const = 0;

  [[nodiscard]] virtual std::string_view name() const = 0;
};

inline constexpr std::size_t longest_magic = 6;

/// Whether more bytes could still turn `head` into the magic of a codec.
bool could_be_magic(std::string_view head);

/// The codec whose magic bytes begin `head`, or null for plain data.
std::unique_ptr<Codec> codec_for(std::string_view head);

}  // namespace weir
