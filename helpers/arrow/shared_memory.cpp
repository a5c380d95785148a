#include "shared_memory.hpp"

#include <sys/mman.h>

#include <weir/io/helper/frames.hpp>

namespace weir::columnar {

SharedMemory::SharedMemory(SharedSizes sizes) {
  void* const pages = ::mmap(nullptr, sizes.bytes(), PROT_READ | PROT_WRITE, MAP_SHARED,
                             helper::shared_descriptor, 0);
  if (pages == MAP_FAILED) return;
  all_ = {static_cast<char*>(pages), sizes.bytes()};
  slots_ = {static_cast<Slot*>(pages), sizes.slots};
  heap_.emplace(boost::interprocess::create_only, all_.last(sizes.heap).data(), sizes.heap);
}

std::shared_ptr<arrow::Buffer> SharedMemory::allocate(std::size_t size) {
  const std::lock_guard lock{mutex_};
  void* const bytes = heap_ ? heap_->allocate(size, std::nothrow) : nullptr;
  if (bytes == nullptr) return nullptr;
  return {
      new arrow::MutableBuffer{static_cast<std::uint8_t*>(bytes), static_cast<std::int64_t>(size)},
      [this, bytes](const arrow::Buffer* buffer) {
        delete buffer;
        const std::lock_guard freeing{mutex_};
        heap_->deallocate(bytes);
      }};
}

std::optional<std::uint64_t> SharedMemory::offset_of(const char* bytes) const {
  const std::uint64_t offset =
      reinterpret_cast<std::uintptr_t>(bytes) - reinterpret_cast<std::uintptr_t>(all_.data());
  return offset < all_.size() ? std::optional{offset} : std::nullopt;
}

}  // namespace weir::columnar
