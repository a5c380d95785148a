#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/core/noinit_adaptor.hpp>

namespace weir {

/// A vector whose resize() leaves new elements unset, so that pages stay untouched until written.
template <typename T>
using Buffer = std::vector<T, boost::noinit_adaptor<std::allocator<T>>>;

/// Asks for huge pages under a large block that is about to be filled. A fault for each 4 KiB
/// would cost more than filling it.
void prefer_huge_pages(void* block, std::size_t bytes);

/// For a buffer that is sized once.
template <typename T>
void resize_large(Buffer<T>& buffer, std::size_t size) {
  buffer.resize(size);
  prefer_huge_pages(buffer.data(), size * sizeof(T));
}

/// The first `size` elements of a buffer that is reused. Its earlier content may be lost.
template <typename T>
std::span<T> at_least(Buffer<T>& buffer, std::size_t size) {
  if (buffer.size() < size) {
    buffer = Buffer<T>{};
    resize_large(buffer, size);
  }
  return {buffer.data(), size};
}

namespace detail {
struct Unmap {
  std::size_t bytes;
  void operator()(void* pages) const;
};
std::unique_ptr<void, Unmap> map_pages(std::size_t bytes);
void drop_pages(void* pages, std::size_t bytes);
}  // namespace detail

/// A zeroed array straight from the kernel, on huge pages where there are any. Only the pages
/// that are written cost time or memory, which is what lets a large sketch answer a small file
/// at once.
template <typename T>
class PageArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit PageArray(std::size_t size = 0)
      : pages_{detail::map_pages(size * sizeof(T))}, size_{size} {}

  /// Makes it zero again, which frees its pages.
  void clear() { detail::drop_pages(data(), size_ * sizeof(T)); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return static_cast<T*>(pages_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(pages_.get()); }
  [[nodiscard]] std::span<T> span() { return {data(), size_}; }
  [[nodiscard]] std::span<const T> span() const { return {data(), size_}; }
  T& operator[](std::size_t at) { return data()[at]; }
  const T& operator[](std::size_t at) const { return data()[at]; }

 private:
  std::unique_ptr<void, detail::Unmap> pages_;
  std::size_t size_;
};

}  // namespace weir
