#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <weir/io/bytes/byte_stream.hpp>

namespace weir {

/// An open file, pipe or socket.
class Descriptor final : public ByteStream {
 public:
  /// Takes ownership of `number`.
  explicit Descriptor(int number);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() override;

  /// Opens a path, or standard input for "-", without waiting for a pipe's writer.
  static int open(const std::string& path);

  Read read(std::span<char> into) override;

  /// For regular files only.
  void read_at(std::uint64_t offset, std::span<char> into) const;
  /// The same without a call of `on_read`, for any thread.
  void fetch(std::uint64_t offset, std::span<char> into) const;
  void expect_read(std::uint64_t offset, std::size_t size) const;
  void seek(std::uint64_t offset) const;

  /// Whether nothing has been read yet, or the last byte was a line feed.
  [[nodiscard]] bool at_line_start() const { return at_line_start_; }

  [[nodiscard]] bool gave_bytes() const { return gave_bytes_; }
  [[nodiscard]] bool regular() const { return regular_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t modified() const { return modified_; }

  /// Called before each read with the size of the last, so it may throw without losing bytes.
  std::function<void(std::size_t)> on_read = [](std::size_t) {};

 private:
  int number_;
  std::size_t last_read_ = 0;
  bool at_line_start_ = true;
  bool gave_bytes_ = false;
  bool regular_ = false;
  bool pipe_ = false;
  std::uint64_t size_ = 0;
  std::uint64_t modified_ = 0;
};

}  // namespace weir
