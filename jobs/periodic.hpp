#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace weir {

/// Calls `task` on a thread of its own until that is destroyed, resting `interval` between calls.
inline std::jthread repeat(std::chrono::duration<double> interval, std::function<void()> task) {
  return std::jthread{[interval, task = std::move(task)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock{mutex};
    while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) task();
  }};
}

}  // namespace weir
