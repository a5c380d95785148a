#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

#include <weir/engine/memory.hpp>

namespace weir {

/// The memory that all readers of a pass share for decompressors and buffers.
struct Allowance {
  explicit Allowance(const MemoryPlan& whole) : plan{whole} {}

  MemoryPlan plan;
  std::atomic<std::size_t> taken = 0;
};

/// One reader's part of an allowance.
class Lease {
 public:
  explicit Lease(std::shared_ptr<Allowance> allowance) : allowance_{std::move(allowance)} {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { allowance_->taken -= bytes_; }

  /// Throws a BudgetError about `what` if `bytes` are not free. `eventual` is the size that the
  /// lease may grow to, for the advice in that message.
  void resize(std::size_t bytes, std::string_view what, std::size_t eventual = 0);

 private:
  std::shared_ptr<Allowance> allowance_;
  std::size_t bytes_ = 0;
};

}  // namespace weir
