#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <weir/engine/buffer.hpp>
#include <weir/engine/scratch.hpp>

namespace weir {

/// A stretch of bytes that lies in memory or in a file. Its users need not know which. Like a
/// span, a copy refers to the same bytes; unlike one, it keeps them alive.
///
/// Files are read and written, never mapped, since mapped pages count as resident memory.
class Chunk {
 public:
  Chunk() = default;

  /// Without an owner, the bytes must outlive the chunk.
  explicit Chunk(std::span<std::byte> bytes, std::shared_ptr<const void> owner = nullptr)
      : owner_{std::move(owner)}, memory_{bytes.data()}, size_{bytes.size()} {}

  Chunk(const std::shared_ptr<const File>& file, std::uint64_t offset, std::size_t size)
      : owner_{file}, file_{file.get()}, offset_{offset}, size_{size} {}

  /// Memory of its own, whose content is not set.
  static Chunk allocate(std::size_t size);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool in_memory() const { return file_ == nullptr; }

  /// Whether no other chunk keeps its bytes alive.
  [[nodiscard]] bool unique() const { return owner_.use_count() == 1; }

  [[nodiscard]] Chunk slice(std::size_t first_byte, std::size_t bytes) const;

  /// `target` has the same size.
  void copy_to(const Chunk& target) const;

  /// Starts to fetch it from the disk.
  void expect_read() const;

  // Below, the chunk is an array of T, and `first` counts elements.

  /// For a chunk in memory only.
  template <typename T>
  [[nodiscard]] std::span<T> as() const {
    return {reinterpret_cast<T*>(memory_), size_ / sizeof(T)};
  }

  template <typename T>
  void read(std::size_t first, std::span<T> into) const {
    read_bytes(first * sizeof(T), std::as_writable_bytes(into));
  }

  /// Does nothing for the result of view() or blank() on a chunk in memory.
  template <typename T>
  void write(std::size_t first, std::span<T> values) const {
    write_bytes(first * sizeof(T), std::as_bytes(values));
  }

  /// The elements themselves if they are in memory, or else a copy in `buffer`. Changes last once
  /// they are passed to write().
  template <typename T>
  [[nodiscard]] std::span<T> view(std::size_t first, std::size_t count, Buffer<T>& buffer) const {
    const std::span<T> values = blank(first, count, buffer);
    read(first, values);
    return values;
  }

  /// As view(), for elements that will all be overwritten.
  template <typename T>
  [[nodiscard]] std::span<T> blank(std::size_t first, std::size_t count, Buffer<T>& buffer) const {
    if (in_memory()) return as<T>().subspan(first, count);
    return at_least(buffer, count);
  }

 private:
  void read_bytes(std::size_t first, std::span<std::byte> into) const;
  void write_bytes(std::size_t first, std::span<const std::byte> bytes) const;

  std::shared_ptr<const void> owner_;
  std::byte* memory_ = nullptr;
  const File* file_ = nullptr;
  std::uint64_t offset_ = 0;
  std::size_t size_ = 0;
};

}  // namespace weir
