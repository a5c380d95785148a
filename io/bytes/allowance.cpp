#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/allowance.hpp>

namespace weir {

void Lease::resize(std::size_t bytes, std::string_view what, std::size_t eventual) {
  const MemoryPlan& plan = allowance_->plan;
  std::size_t taken = allowance_->taken;
  do {
    const std::size_t others = taken - bytes_;
    if (bytes > allowance_->room() - others) {
      eventual = std::max(eventual, bytes);
      const double wanted = (static_cast<double>(others) + static_cast<double>(eventual)) *
                            static_cast<double>(allowance_->shares);
      throw BudgetError{
          fmt::format("{} needs {}, more than a memory budget of {} leaves; use --memory {}", what,
                      format_bytes(eventual), format_bytes(plan.budget),
                      format_bytes(plan.budget_for(&MemoryPlan::window, wanted)))};
    }
  } while (!allowance_->taken.compare_exchange_weak(taken, taken - bytes_ + bytes));
  bytes_ = bytes;
}

}  // namespace weir
