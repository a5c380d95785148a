#include "watchdog.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <thread>

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <weir/io/helper/frames.hpp>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define WEIR_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define WEIR_SANITIZED
#endif
#endif

namespace weir::helper {
namespace {

constexpr int look_milliseconds = 250;
constexpr std::size_t stuck_seconds = 5;
constexpr std::size_t slowest_bytes_per_second = 20_MiB;

std::atomic<bool> has_beaten = false;
std::atomic<std::size_t> allowed_seconds = stuck_seconds;
rlim_t own_data_limit = RLIM_INFINITY;
rlim_t inherited_data_limit = RLIM_INFINITY;

[[noreturn]] void watch() {
  std::clock_t last_beat = std::clock();
  // The pipe shows an error once its reader is gone. PR_SET_PDEATHSIG would not do, since it
  // fires when the thread that started this process ends.
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  while (::poll(&output, 1, look_milliseconds) <= 0) {
    const std::clock_t now = std::clock();
    if (has_beaten.exchange(false)) last_beat = now;
    if (static_cast<std::size_t>((now - last_beat) / CLOCKS_PER_SEC) >= allowed_seconds)
      std::_Exit(stuck_status);
  }
  std::_Exit(EXIT_FAILURE);
}

/// Sanitizers map terabytes, and so go without.
void limit_memory([[maybe_unused]] std::size_t room) {
#ifndef WEIR_SANITIZED
  // For the library's own tables, and for pages that are mapped and never touched.
  constexpr std::size_t margin_bytes = 48_MiB;
  constexpr std::size_t stack_bytes = 1_MiB;
  pthread_attr_t attributes{};
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, stack_bytes);
  ::pthread_setattr_default_np(&attributes);
  ::pthread_attr_destroy(&attributes);
#ifdef __GLIBC__
  // Each arena keeps what it has freed, but with only one the decoders wait for each other.
  constexpr int most_arenas = 4;
  ::mallopt(M_ARENA_MAX, most_arenas);
#endif
  rlimit data{};
  ::getrlimit(RLIMIT_DATA, &data);
  inherited_data_limit = data.rlim_cur;
  own_data_limit = room + margin_bytes;
  allow_addresses_for(0);
#endif
}

}  // namespace

void start_watchdog(std::size_t room) {
  // weir reports a crash as the fault of the file, so a core dump would be litter.
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  limit_memory(room);
  std::thread{watch}.detach();
}

void allow_addresses_for(std::size_t bytes) {
  if (own_data_limit == RLIM_INFINITY) return;
  rlimit data{};
  ::getrlimit(RLIMIT_DATA, &data);
  data.rlim_cur = std::min<rlim_t>(inherited_data_limit, own_data_limit + bytes);
  ::setrlimit(RLIMIT_DATA, &data);
}

void heartbeat() { has_beaten.store(true, std::memory_order_relaxed); }

void allow_time_for(std::size_t bytes) {
  allowed_seconds = stuck_seconds + bytes / slowest_bytes_per_second;
}

}  // namespace weir::helper
