#include "signals.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace weir::cli {
namespace {

using Clock = std::chrono::steady_clock;

// timeout(1) signals the process and then its group, far sooner than a person would press again.
constexpr std::chrono::milliseconds echo_time{100};

std::atomic<Job*> job_to_stop = nullptr;
std::atomic<bool> listening = false;
std::atomic<bool> signalled = false;
std::atomic<Clock::time_point> last_signal = Clock::time_point::min();

void on_signal(int number) {
  const Clock::time_point now = Clock::now();
  if (now - echo_time < last_signal.exchange(now)) return;
  if (!listening.exchange(false)) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  signalled = true;
  if (Job* const running = job_to_stop) running->stop();
}

}  // namespace

StopOnSignal::StopOnSignal(Job* job) {
  job_to_stop = job;
  signalled = false;
  listening = true;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  // A closed output must not cost the pass.
  if (job != nullptr) std::signal(SIGPIPE, SIG_IGN);
}

StopOnSignal::~StopOnSignal() {
  job_to_stop = nullptr;
  listening = false;
}

bool StopOnSignal::stopped() { return signalled; }

}  // namespace weir::cli
