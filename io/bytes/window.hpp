#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string_view>

#include <weir/engine/source.hpp>
#include <weir/io/bytes/allowance.hpp>
#include <weir/io/bytes/byte_stream.hpp>
#include <weir/io/bytes/fingerprint.hpp>

namespace weir {

/// The unread front of an input. Unless it is live, it fills up before it returns, so where
/// batches are cut depends on the content and not on how the bytes arrived.
class Window {
 public:
  Window(std::shared_ptr<ByteStream> stream, std::shared_ptr<Allowance> allowance, bool live);

  [[nodiscard]] std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }

  /// Reads until `size` bytes are in view or the input is over. A live window returns sooner, but
  /// not without something new.
  void fill(std::size_t size);

  /// Reads until `size` bytes are in view, and throws if the input breaks before that. Returns
  /// false if it ends in good order.
  bool require(std::size_t size);

  /// Reads a longer stretch because the text in view holds no whole record from `start` on.
  void widen(std::size_t start = 0);

  /// The first line in view with its line break, or nothing at the end of the input.
  std::optional<std::string_view> peek_line();

  /// The first whole lines, for a format to look at. A live input gives at least `lines`.
  std::string_view sample(std::size_t lines);

  /// Passes over bytes that are no records, such as a header.
  void skip(std::size_t size);

  /// Moves the first `size` bytes into `into`, without a copy where that pays.
  void hand_over(std::size_t size, Buffer<char>& into);

  /// Goes on with another stream, which takes the place of all unread bytes.
  void replace(std::shared_ptr<ByteStream> stream);

  /// From here on, a carriage return reads as a line feed.
  void convert_carriage_returns();

  [[nodiscard]] bool converts_carriage_returns() const { return carriage_returns_; }
  [[nodiscard]] bool live() const { return live_; }

  /// No more bytes will come: the input has ended, or broken off with failure().
  [[nodiscard]] bool over() const { return ended_ || failure_; }
  [[nodiscard]] const std::exception_ptr& failure() const { return failure_; }
  [[nodiscard]] const std::shared_ptr<Allowance>& allowance() const { return allowance_; }
  [[nodiscard]] const std::shared_ptr<ByteStream>& stream() const { return stream_; }

  Extent skipped;
  Fingerprint fingerprint;  ///< Of the skipped bytes.

 private:
  std::shared_ptr<ByteStream> stream_;
  std::shared_ptr<Allowance> allowance_;
  Lease lease_;
  Buffer<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool live_;
  bool ended_ = false;
  bool carriage_returns_ = false;
  std::exception_ptr failure_;
};

}  // namespace weir
