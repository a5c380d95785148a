#include "memory.hpp"

#include <cstdlib>
#include <span>

#include <arrow/status.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <weir/engine/memory.hpp>

namespace weir::columnar {
namespace {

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

arrow::Status LimitedPool::Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) {
  if (size < 0) return arrow::Status::Invalid("a negative size");
  if (!take(static_cast<std::size_t>(size))) return arrow::Status::OutOfMemory("no room");
  return ProxyMemoryPool::Allocate(size, alignment, out);
}

arrow::Status LimitedPool::Reallocate(std::int64_t old_size, std::int64_t new_size,
                                      std::int64_t alignment, std::uint8_t** block) {
  if (new_size < 0) return arrow::Status::Invalid("a negative size");
  // Both blocks exist while one is copied to the other.
  if (!take(static_cast<std::size_t>(new_size))) return arrow::Status::OutOfMemory("no room");
  arrow::Status status = ProxyMemoryPool::Reallocate(old_size, new_size, alignment, block);
  used_ -= static_cast<std::size_t>(old_size);
  return status;
}

void LimitedPool::Free(std::uint8_t* block, std::int64_t size, std::int64_t alignment) {
  ProxyMemoryPool::Free(block, size, alignment);
  used_ -= static_cast<std::size_t>(size);
}

std::shared_ptr<void> LimitedPool::set_aside(std::size_t bytes, const std::string& what) {
  if (!take(bytes)) throw NoRoom{refused_, what};
  return {nullptr, [this, bytes](void*) { used_ -= bytes; }};
}

void prepare_memory() {
  // Arrow's own allocator would map a gigabyte, and keep what is freed.
  ::setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);
#ifdef __GLIBC__
  // The buffers of pages are used again, without a fault for each 4 KiB.
  constexpr int largest_reused_bytes = 4_MiB;
  constexpr int most_kept_bytes = 1_GiB;
  ::mallopt(M_MMAP_THRESHOLD, largest_reused_bytes);
  ::mallopt(M_TRIM_THRESHOLD, most_kept_bytes);
#endif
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
