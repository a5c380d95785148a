#include <sys/mman.h>

#include <weir/engine/buffer.hpp>
#include <weir/engine/error.hpp>
#include <weir/engine/memory.hpp>

namespace weir {

void prefer_huge_pages(void* block, std::size_t bytes) {
  if (std::align(2_MiB, 2_MiB, block, bytes) != nullptr)
    ::madvise(block, bytes / 2_MiB * 2_MiB, MADV_HUGEPAGE);
}

namespace detail {

void Unmap::operator()(void* pages) const { ::munmap(pages, bytes); }

std::unique_ptr<void, Unmap> map_pages(std::size_t bytes) {
  if (bytes == 0) return {nullptr, Unmap{0}};
  void* const pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    throw BudgetError{"the system refused " + format_bytes(bytes) + " of memory; lower `memory`"};
  }
  ::madvise(pages, bytes, MADV_HUGEPAGE);
  return {pages, Unmap{bytes}};
}

void drop_pages(void* pages, std::size_t bytes) { ::madvise(pages, bytes, MADV_DONTNEED); }

}  // namespace detail
}  // namespace weir
