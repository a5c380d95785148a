#include "signals.hpp"

#include <atomic>
#include <csignal>

namespace weir::cli {
namespace {

std::atomic<Graph*> graph_to_stop = nullptr;
std::atomic<bool> signalled = false;

}  // namespace

StopOnSignal::StopOnSignal(Graph* graph) {
  graph_to_stop = graph;
  signalled = false;
  struct sigaction action{};
  action.sa_handler = [](int) {
    signalled = true;
    if (Graph* const running = graph_to_stop) running->stop();
  };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  // A closed output must not cost the pass.
  if (graph != nullptr) std::signal(SIGPIPE, SIG_IGN);
}

StopOnSignal::~StopOnSignal() {
  graph_to_stop = nullptr;
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
}

bool StopOnSignal::stopped() { return signalled; }

}  // namespace weir::cli
