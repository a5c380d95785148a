// Measures how much of a pass keeps stream order, and times a host that pushes the same batches.
// Usage: weir_stages eigs|pca|regress MEMORY FILE...
//
// The pass runs on one thread, but lays its work out as for many. The linker sends its parallel
// loops here, where each counts as long as its longest task.
#include <algorithm>
#include <ctime>
#include <string_view>

#include <fmt/format.h>

#include <weir/engine/feed.hpp>
#include <weir/io/open.hpp>
#include <weir/operators/analysis.hpp>
#include <weir/operators/linalg/threads.hpp>

namespace {

using namespace weir;
using Task = std::function<void(std::size_t)>;

constexpr std::size_t pretended_threads = 32;
bool pretending = false;
thread_local double overlapped = 0;  // Seconds that other threads would have taken over.

double seconds(clockid_t clock, const std::function<void()>& work) {
  const auto now = [&] {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  work();
  return now() - start;
}

/// How long the work would take if its parallel loops had all the threads that they can use.
double span_of(const std::function<void()>& work) {
  const double before = overlapped;
  const double elapsed = seconds(CLOCK_MONOTONIC, work);
  return elapsed - (overlapped - before);
}

struct Timed final : Sink {
  Timed(std::string_view kind, std::size_t memory)
      : sketch{kind_named(kind).make()->begin({.memory = memory})} {}

  void update(const Batch& batch) override { sketch->update(batch); }
  void prepare(const Batch& batch, std::any& work) const override { sketch->prepare(batch, work); }
  void admit(const Batch& batch, std::any& work) override {
    ordered += span_of([&] { sketch->admit(batch, work); });
  }
  void apply(const Batch& batch, std::any& work) override {
    ordered += span_of([&] { sketch->apply(batch, work); });
  }
  [[nodiscard]] bool may_refuse() const override { return sketch->may_refuse(); }
  [[nodiscard]] Demand demand() const override { return sketch->demand(); }

  std::unique_ptr<Sketch> sketch;
  double ordered = 0;
};

struct Held final : Sink {
  void update(const Batch& batch) override {
    static_cast<void>(batches.emplace_back(batch).own_table());
  }

  std::vector<Batch> batches;
};

void time_stages(std::string_view kind, std::size_t memory, const std::string& path) {
  Timed alone{kind, memory};
  double reading = 0;
  pretending = true;
  const double all = seconds(CLOCK_PROCESS_CPUTIME_ID, [&] {
    Graph{{.memory = memory, .threads = 1}}.into(alone).run(Source{[&](Outlet& outlet) {
      reading = seconds(CLOCK_THREAD_CPUTIME_ID, [&] { open(path).send_to(outlet); });
    }});
  });
  pretending = false;

  Held held;
  Graph{}.reading(alone.demand()).into(held).run(open(path));
  Timed pushed{kind, memory};
  const double pushing = seconds(CLOCK_MONOTONIC, [&] {
    Graph graph;
    Feed feed{graph.into(pushed)};
    for (const Batch& batch : held.batches) feed.push(batch);
    feed.close();
  });
  fmt::print("| {} | {} | {:.2f} | {:.1f}% | {:.1f}% | {:.2f} |\n", kind, path, all,
             100 * reading / all, 100 * alone.ordered / all, pushing);
}

}  // namespace

// The labels are weir::parallel_for and weir::thread_count as the linker's --wrap renames them.
void real_loop(std::size_t count, const Task& task) asm("__real_" WEIR_PARALLEL_FOR);
void timed_loop(std::size_t count, const Task& task) asm("__wrap_" WEIR_PARALLEL_FOR);
std::size_t real_threads() asm("__real_" WEIR_THREAD_COUNT);
std::size_t told_threads() asm("__wrap_" WEIR_THREAD_COUNT);

void timed_loop(std::size_t count, const Task& task) {
  if (!pretending) {
    real_loop(count, task);
    return;
  }
  double longest = 0;
  const double total = span_of([&] {
    for (std::size_t at = 0; at < count; ++at)
      longest = std::max(longest, span_of([&] { task(at); }));
  });
  overlapped += total - std::max(longest, total / pretended_threads);
}

std::size_t told_threads() { return pretending ? pretended_threads : real_threads(); }

int main(int count, char** words) {
  set_blas_threads(1);
  fmt::print("| Command | Input | All work | Reader | Ordered | Pushed |\n");
  for (int at = 3; at < count; ++at) time_stages(words[1], parse_bytes(words[2]), words[at]);
}
