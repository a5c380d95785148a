#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include <weir/engine/source.hpp>

namespace weir {

class ArrowHelper;

/// The memory that some readers share for decompressors and buffers, and the threads that they may
/// use.
class Allowance {
 public:
  explicit Allowance(const MemoryPlan& whole, std::size_t one_of = 1, Outlet* threads = nullptr)
      : plan{whole}, shares{one_of}, helpers{threads} {}

  [[nodiscard]] std::size_t room() const { return plan.window / shares; }
  [[nodiscard]] std::size_t free() const;
  [[nodiscard]] std::size_t threads() const { return helpers != nullptr ? helpers->threads() : 1; }

  /// Throws a BudgetError that names a budget at which the room would be `room_needed`.
  [[noreturn]] void refuse(std::string_view what, std::size_t bytes, double room_needed) const;

  MemoryPlan plan;
  std::size_t shares;  ///< How many allowances divide the plan's window.
  Outlet* helpers;
  /// If set, readers come and go, and one that does not fit waits for others to end. This is
  /// called now and then while it does, and may throw.
  std::function<void()> while_waiting{};
  /// One that has finished a file and can take the next, which spares its start. It is in no lease,
  /// so only inputs that take turns may keep it.
  std::shared_ptr<ArrowHelper> idle_helper{};

 private:
  friend class Lease;

  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::size_t taken_ = 0;
  std::size_t decompressing_ = 0;  // The part of that which decompressors have.
  std::size_t readers_ = 0;
  std::size_t waiting_ = 0;
};

/// One reader's part of an allowance.
class Lease {
 public:
  enum class Use : std::uint8_t {
    buffer,
    decompressor,
    reader,  ///< Each reader that can be waited for has one of these.
  };

  explicit Lease(std::shared_ptr<Allowance> allowance, Use use = Use::buffer);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// Throws a BudgetError about `what` if `bytes` are not free, and will not become so. `eventual`
  /// is the size that the lease may grow to, for the advice in that message.
  void resize(std::size_t bytes, std::string_view what, std::size_t eventual = 0);

 private:
  void hold(std::size_t bytes);
  [[nodiscard]] bool fits(std::size_t bytes) const;
  [[nodiscard]] bool should_wait(std::size_t bytes) const;

  std::shared_ptr<Allowance> allowance_;
  Use use_;
  std::size_t bytes_ = 0;
};

}  // namespace weir
