#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

#include <arrow/memory_pool.h>

namespace weir::columnar {

/// `what()` is the subject of "... needs 20M".
struct NoRoom : std::runtime_error {
  NoRoom(std::size_t needed, const std::string& what) : runtime_error{what}, bytes{needed} {}

  std::size_t bytes;
};

/// Gives Arrow its buffers, up to a limit. Large ones are mapped and used again, since among the
/// small ones of malloc they would leave gaps as large as themselves.
class LimitedPool final : public arrow::ProxyMemoryPool {
 public:
  explicit LimitedPool(std::size_t limit);

  using arrow::MemoryPool::Allocate;
  using arrow::MemoryPool::Free;
  using arrow::MemoryPool::Reallocate;
  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override;
  arrow::Status Reallocate(std::int64_t old_size, std::int64_t new_size, std::int64_t alignment,
                           std::uint8_t** block) override;
  void Free(std::uint8_t* block, std::int64_t size, std::int64_t alignment) override;

  /// Counts memory that does not come from the pool, for as long as the result lives. Throws
  /// NoRoom about `what` if it does not fit.
  [[nodiscard]] std::shared_ptr<void> set_aside(std::size_t bytes, const std::string& what);

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t free() const { return limit_ - used_; }
  [[nodiscard]] bool is_half_full() const { return used_ > limit_ / 2; }

  /// The total that was refused, or 0. The libraries do not keep the cause of a failure.
  [[nodiscard]] std::size_t refused() const { return refused_; }
  void forget_refusal() { refused_ = 0; }

 private:
  [[nodiscard]] bool take(std::size_t bytes);
  [[nodiscard]] std::uint8_t* map_block(std::size_t bytes);
  void unmap_surplus();

  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> refused_ = 0;
  std::mutex mutex_;
  std::multimap<std::size_t, std::uint8_t*> spare_;  // Mapped blocks by their size.
  std::atomic<std::size_t> spare_bytes_ = 0;
  std::size_t peak_ = 0;
};

/// Makes the process small. It comes before any use of Arrow.
void prepare_memory();

/// Takes the pages of a mapped file out of the resident memory. They come back when they are used.
void drop_mapped_pages(const void* start, std::size_t bytes);

}  // namespace weir::columnar
