#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include <arrow/buffer.h>
#include <boost/interprocess/managed_external_buffer.hpp>

#include <weir/io/columnar/messages.hpp>

namespace weir::columnar {

/// The memory that weir can read too. It must outlive its buffers.
class SharedMemory {
 public:
  explicit SharedMemory(SharedSizes sizes);

  /// There are none if the memory could not be mapped.
  [[nodiscard]] std::span<Slot> slots() const { return slots_; }

  /// A buffer whose bytes need no copy on their way to weir, or null if there is no room for one.
  std::shared_ptr<arrow::Buffer> allocate(std::size_t size);

  /// Counted from the first slot, if the bytes lie in this memory.
  [[nodiscard]] std::optional<std::uint64_t> offset_of(const char* bytes) const;

 private:
  std::span<char> all_;
  std::span<Slot> slots_;
  std::mutex mutex_;
  std::optional<boost::interprocess::managed_external_buffer> heap_;
};

}  // namespace weir::columnar
