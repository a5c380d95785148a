#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/allowance.hpp>

namespace weir {
namespace {

constexpr std::chrono::milliseconds look_interval{100};

}  // namespace

std::size_t Allowance::free() const {
  const std::lock_guard lock{mutex_};
  return room() - taken_;
}

void Allowance::refuse(std::string_view what, std::size_t bytes, double room_needed) const {
  std::size_t budget =
      plan.budget_for(&MemoryPlan::window, room_needed * static_cast<double>(shares));
  // Large states take up to half of the usual window.
  if (budget <= plan.budget) budget = 2 * plan.budget;
  throw BudgetError{
      fmt::format("{} needs {}, more than a memory budget of {} leaves; use `memory={}`", what,
                  format_bytes(bytes), format_bytes(plan.budget), format_bytes(budget))};
}

Lease::Lease(std::shared_ptr<Allowance> allowance, Use use)
    : allowance_{std::move(allowance)}, use_{use} {
  const std::lock_guard lock{allowance_->mutex_};
  if (use_ == Use::reader) ++allowance_->readers_;
}

Lease::~Lease() {
  const std::lock_guard lock{allowance_->mutex_};
  hold(0);
  if (use_ == Use::reader) --allowance_->readers_;
  if (use_ == Use::decompressor) allowance_->released_.notify_all();
}

void Lease::hold(std::size_t bytes) {
  allowance_->taken_ += bytes - bytes_;
  if (use_ == Use::decompressor) allowance_->decompressing_ += bytes - bytes_;
  bytes_ = bytes;
}

bool Lease::fits(std::size_t bytes) const {
  return bytes <= allowance_->room() - (allowance_->taken_ - bytes_);
}

bool Lease::should_wait(std::size_t bytes) const {
  const Allowance& all = *allowance_;
  const bool others_run = all.readers_ > all.waiting_ + 1;
  if (!all.while_waiting || !others_run || bytes <= bytes_ || bytes > all.room()) return false;
  if (use_ != Use::decompressor) return !fits(bytes);
  // Decompressors leave half to the buffers, so that those that have begun can always go on.
  const std::size_t others = all.decompressing_ - bytes_;
  return others > 0 && (others + bytes > all.room() / 2 || !fits(bytes));
}

void Lease::resize(std::size_t bytes, std::string_view what, std::size_t eventual) {
  Allowance& all = *allowance_;
  std::unique_lock lock{all.mutex_};
  while (should_wait(bytes)) {
    all.while_waiting();
    // Two that each waited for the other's part would wait for ever.
    if (use_ == Use::decompressor) hold(0);
    ++all.waiting_;
    all.released_.wait_for(lock, look_interval);
    --all.waiting_;
  }
  if (fits(bytes)) {
    hold(bytes);
    return;
  }
  eventual = std::max(eventual, bytes);
  all.refuse(what, eventual,
             static_cast<double>(all.taken_ - bytes_) + static_cast<double>(eventual));
}

}  // namespace weir
