#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <unistd.h>

#include <weir/engine/error.hpp>
#include <weir/engine/memory.hpp>

namespace weir {
namespace {

// Code, shared libraries, thread stacks and BLAS packing buffers.
constexpr std::size_t program_bytes = 12_MiB;
// The temporaries of a solver, and the windows of common decompressors, do not shrink with a
// budget.
constexpr std::size_t small_solver_bytes = 32_MiB;
constexpr std::size_t most_pool_for_threads = 2_GiB;
constexpr std::size_t largest_budget = std::size_t{1} << 60U;
constexpr std::string_view units = "BKMGTPE";

}  // namespace

MemoryPlan::MemoryPlan(std::size_t total, bool live) : budget{total}, live_{live} {
  if (budget < least_memory) {
    throw BudgetError{fmt::format("a memory budget of {} is too small: the least is {}",
                                  format_bytes(budget), format_bytes(least_memory))};
  }
  pool = std::min(budget / 8, 128_MiB);
  chunk = budget < 128_MiB ? 128_KiB : 256_KiB;
  longest_record = pool / (2 * expansion);

  const std::size_t rest = budget - pool - program_bytes - std::min(budget / 64, 64_MiB);
  state = rest / 100 * 38;
  if (live) {
    window = rest / 10;
    working = rest - window - state;
  } else {
    // Decompressors are gone by the time that the solver starts, so the two share their room.
    window = rest / 2;
    working = rest;
    if (budget > default_memory) pool_for_threads = std::min(window / 4, most_pool_for_threads);
    window -= pool_for_threads;
  }
  workspace = working - state;
}

void MemoryPlan::require(std::size_t bytes, std::string_view what) const {
  if (bytes <= working) return;
  throw BudgetError{
      fmt::format("{} needs {}, more than a memory budget of {} leaves; use `memory={}`", what,
                  format_bytes(bytes), format_bytes(budget),
                  format_bytes(budget_for(&MemoryPlan::working, static_cast<double>(bytes))))};
}

std::size_t MemoryPlan::budget_for(std::size_t MemoryPlan::* share, double bytes) const {
  std::size_t candidate = 64_MiB;
  while (candidate < largest_budget &&
         static_cast<double>(MemoryPlan{candidate, live_}.*share) < bytes) {
    candidate *= 2;
  }
  return candidate;
}

MemoryPlan MemoryPlan::for_one_copy() const {
  MemoryPlan plan = *this;
  plan.workspace = std::max(working / 3, std::min(working / 20 * 11, small_solver_bytes));
  plan.state = working - plan.workspace;
  plan.make_room_for(plan.state);
  return plan;
}

void MemoryPlan::make_room_for(std::size_t state_bytes) {
  if (live_) return;
  const std::size_t taken = std::min(working, state_bytes + pool_for_threads);
  window = std::clamp(working - taken, working / 4, window);
}

std::size_t MemoryPlan::least_budget(const std::function<bool(const MemoryPlan&)>& suffices) {
  for (std::size_t budget = least_memory; budget < largest_budget;
       budget += std::bit_floor(budget) / 4) {
    if (suffices(MemoryPlan{budget})) return budget;
  }
  return 0;
}

std::size_t physical_memory() {
  return static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

std::size_t parse_bytes(std::string_view text) {
  double count = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, status] = std::from_chars(text.data(), end, count);
  std::string unit;
  for (const char letter : std::string_view{rest, end}) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  const std::size_t power = unit.empty() ? 0 : units.find(unit.front());
  const bool known = power != std::string_view::npos &&
                     (unit.size() <= 1 || unit.substr(1) == "B" || unit.substr(1) == "IB");
  const double bytes = known ? std::ldexp(count, 10 * static_cast<int>(power)) : -1;
  if (status != std::errc{} || !(bytes >= 0 && bytes <= static_cast<double>(largest_budget))) {
    throw OptionError{fmt::format("'{}' is not a size; write it like 512M or 4G", text)};
  }
  return static_cast<std::size_t>(bytes);
}

std::string format_bytes(std::size_t bytes) {
  auto count = static_cast<double>(bytes);
  std::size_t power = 0;
  for (; count >= 1024; ++power) count /= 1024;
  return fmt::format("{:.{}g}{}", count, count < 999.5 ? 3 : 4, units[power]);
}

}  // namespace weir
