#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

#include <weir/engine/source.hpp>

namespace weir {

/// The memory that some readers share for decompressors and buffers, and the threads that they may
/// use.
struct Allowance {
  explicit Allowance(const MemoryPlan& whole, std::size_t one_of = 1, Outlet* threads = nullptr)
      : plan{whole}, shares{one_of}, helpers{threads} {}

  [[nodiscard]] std::size_t room() const { return plan.window / shares; }

  MemoryPlan plan;
  std::size_t shares;  ///< How many allowances divide the plan's window.
  Outlet* helpers;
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
