#include "memory.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>
#include <utility>

#include <arrow/status.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <weir/engine/memory.hpp>

namespace weir::columnar {
namespace {

constexpr std::int64_t least_mapped_bytes = 8_KiB;
constexpr std::size_t page_bytes = 4_KiB;
// Spare blocks may take that much beyond the most that was in use at once.
constexpr std::size_t slack_bytes = 8_MiB;
constexpr std::size_t sizes_per_doubling = 8;

/// Few different sizes make it likely that a freed block fits the next request.
std::size_t rounded_size(std::int64_t size) {
  const auto bytes = static_cast<std::size_t>(size);
  if (size < least_mapped_bytes) return bytes;
  const std::size_t step = std::max(std::bit_floor(bytes) / sizes_per_doubling, page_bytes);
  return (bytes + step - 1) / step * step;
}

int drop_code(dl_phdr_info* library, std::size_t /*size*/, void* /*context*/) {
  for (const auto& segment : std::span{library->dlpi_phdr, library->dlpi_phnum}) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    drop_mapped_pages(reinterpret_cast<void*>(library->dlpi_addr + segment.p_vaddr),
                      segment.p_memsz);
  }
  return 0;
}

}  // namespace

LimitedPool::LimitedPool(std::size_t limit)
    : ProxyMemoryPool{arrow::system_memory_pool()}, limit_{limit} {}

bool LimitedPool::take(std::size_t bytes) {
  const std::size_t total = used_ += bytes;
  if (total <= limit_) return true;
  used_ -= bytes;
  refused_ = total;
  return false;
}

std::uint8_t* LimitedPool::map_block(std::size_t bytes) {
  if (const std::lock_guard lock{mutex_}; auto spare = spare_.extract(bytes)) {
    spare_bytes_ -= bytes;
    return spare.mapped();
  }
  unmap_surplus();
  void* const pages =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED ? static_cast<std::uint8_t*>(pages) : nullptr;
}

void LimitedPool::unmap_surplus() {
  const std::lock_guard lock{mutex_};
  peak_ = std::max(peak_, used_.load());
  while (!spare_.empty() && used_ + spare_bytes_ > std::min(limit_, peak_ + slack_bytes)) {
    const auto spare = spare_.extract(spare_.begin());
    ::munmap(spare.mapped(), spare.key());
    spare_bytes_ -= spare.key();
  }
}

arrow::Status LimitedPool::Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) {
  if (size < 0) return arrow::Status::Invalid("a negative size");
  const std::size_t bytes = rounded_size(size);
  if (!take(bytes)) return arrow::Status::OutOfMemory("no room");
  if (size < least_mapped_bytes) {
    if (used_ + spare_bytes_ > limit_) unmap_surplus();
    return ProxyMemoryPool::Allocate(size, alignment, out);
  }
  *out = map_block(bytes);
  return *out != nullptr ? arrow::Status::OK() : arrow::Status::OutOfMemory("the system has none");
}

arrow::Status LimitedPool::Reallocate(std::int64_t old_size, std::int64_t new_size,
                                      std::int64_t alignment, std::uint8_t** block) {
  if (rounded_size(old_size) == rounded_size(new_size) &&
      std::min(old_size, new_size) >= least_mapped_bytes)
    return arrow::Status::OK();
  std::uint8_t* moved = nullptr;
  ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
  std::copy_n(*block, std::min(old_size, new_size), moved);
  Free(std::exchange(*block, moved), old_size, alignment);
  return arrow::Status::OK();
}

void LimitedPool::Free(std::uint8_t* block, std::int64_t size, std::int64_t alignment) {
  const std::size_t bytes = rounded_size(size);
  if (size < least_mapped_bytes) {
    ProxyMemoryPool::Free(block, size, alignment);
  } else {
    const std::lock_guard lock{mutex_};
    spare_.emplace(bytes, block);
    spare_bytes_ += bytes;
  }
  used_ -= bytes;
}

std::shared_ptr<void> LimitedPool::set_aside(std::size_t bytes, const std::string& what) {
  if (!take(bytes)) throw NoRoom{refused_, what};
  unmap_surplus();
  return {nullptr, [this, bytes](void*) { used_ -= bytes; }};
}

void prepare_memory() {
  // Arrow's own allocator would map a gigabyte, and keep what is freed.
  ::setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);
  // Loading has touched 30M of code, mostly for cloud storage, that will not run again.
  ::dl_iterate_phdr(drop_code, nullptr);
}

void drop_mapped_pages(const void* start, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* first = const_cast<void*>(start);
  if (std::align(page, page, first, bytes) != nullptr)
    ::madvise(first, bytes / page * page, MADV_DONTNEED);
}

}  // namespace weir::columnar
