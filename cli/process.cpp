#include "process.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>

#include <fmt/format.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <weir/engine/error.hpp>
#include <weir/engine/memory.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/linalg/threads.hpp>

namespace weir::cli {
namespace {

// OpenBLAS maps this much for each thread that calls it, and tries for ever if that fails.
constexpr std::size_t blas_buffer_bytes = 132_MiB;
constexpr std::size_t small_budget = 128_MiB;
constexpr int heaps_for_small_budget = 3;

cpu_set_t allowed_cores;
bool cores_hidden = false;

// As it is loaded, OpenBLAS starts a thread and maps a buffer for each core that it sees. weir has
// no use for them, so until main() it sees one.
void hide_cores(int /*count*/, char** /*words*/, char** /*environment*/) {
  cpu_set_t one{};
  const int core = ::sched_getcpu();
  if (core < 0 || ::sched_getaffinity(0, sizeof(allowed_cores), &allowed_cores) != 0) return;
  CPU_SET(core, &one);
  cores_hidden = ::sched_setaffinity(0, sizeof(one), &one) == 0;
}

[[gnu::used, gnu::section(".preinit_array")]] constexpr auto* before_libraries = &hide_cores;

void set_most_heaps([[maybe_unused]] int count) {
#ifdef __GLIBC__
  ::mallopt(M_ARENA_MAX, count);
#endif
}

std::size_t mapped_bytes() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages;
  return pages * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

std::optional<std::size_t> address_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

}  // namespace

void set_up_process() {
  if (std::exchange(cores_hidden, false))
    ::sched_setaffinity(0, sizeof(allowed_cores), &allowed_cores);
  set_blas_threads(1);
#ifdef __GLIBC__
  // By default glibc learns to keep ever larger freed blocks, which would count against the budget.
  ::mallopt(M_MMAP_THRESHOLD, 2_MiB);
  ::mallopt(M_TRIM_THRESHOLD, 4_MiB);
#endif
  // Each further heap reserves 64 MiB of addresses.
  if (address_limit()) set_most_heaps(1);
  // A file size limit must end in a message, or in an answer without scratch.
  std::signal(SIGXFSZ, SIG_IGN);
}

void limit_heaps(std::size_t memory) {
  if (memory < small_budget && !address_limit()) set_most_heaps(heaps_for_small_budget);
}

int threads_within_limits(int threads) {
  const std::optional<std::size_t> limit = address_limit();
  if (!limit) return threads;
  const std::size_t free = *limit - std::min(*limit, mapped_bytes());
  if (free < blas_buffer_bytes + least_memory) {
    throw BudgetError{fmt::format(
        "the address space is limited to {}, and at least {} are needed; raise ulimit -v",
        format_bytes(*limit), format_bytes(mapped_bytes() + blas_buffer_bytes + least_memory))};
  }
  // BLAS gets half at most, and gets it now. One buffer more serves the thread of live answers.
  const std::size_t wanted = threads > 0 ? static_cast<std::size_t>(threads) : thread_count();
  const std::size_t buffers = std::clamp<std::size_t>(free / 2 / blas_buffer_bytes, 1, wanted + 1);
  reserve_blas_buffers(buffers);
  return static_cast<int>(std::min(buffers, wanted));
}

}  // namespace weir::cli
