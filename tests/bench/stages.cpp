// Times the stages of a pass that run on one thread, and a host that pushes the same batches.
// Usage: weir_stages eigs|pca|regress FILE...
#include <ctime>
#include <string_view>

#include <fmt/format.h>

#include <weir/engine/feed.hpp>
#include <weir/io/open.hpp>
#include <weir/operators/any_sketch.hpp>
#include <weir/operators/linalg/threads.hpp>

namespace {

using namespace weir;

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

struct Timed final : Sink {
  explicit Timed(std::string_view kind) : sketch{begin_sketch(kind)} {}

  void update(const Batch& batch) override {
    spent += seconds(CLOCK_MONOTONIC, [&] { sketch_of(sketch).update(batch); });
  }
  [[nodiscard]] Demand demand() const override { return sketch_of(sketch).demand(); }

  AnySketch sketch;
  double spent = 0;
};

struct Held final : Sink {
  void update(const Batch& batch) override {
    static_cast<void>(batches.emplace_back(batch).own_table());
  }

  std::vector<Batch> batches;
};

void time_stages(std::string_view kind, const std::string& path) {
  Timed alone{kind};
  double reading = 0;
  const double all = seconds(CLOCK_PROCESS_CPUTIME_ID, [&] {
    Graph{{.threads = 1}}.into(alone).run(Source{[&](Outlet& outlet) {
      reading = seconds(CLOCK_THREAD_CPUTIME_ID, [&] { open(path).pour(outlet); });
    }});
  });

  Held held;
  Graph{}.reading(alone.demand()).into(held).run(open(path));
  Timed helped{kind};
  for (const Batch& batch : held.batches) helped.update(batch);

  Timed pushed{kind};
  const double pushing = seconds(CLOCK_MONOTONIC, [&] {
    Graph graph;
    Feed feed{graph.into(pushed)};
    for (const Batch& batch : held.batches) feed.push(batch);
    feed.close();
  });
  fmt::print("| {} | {} | {:.3f} | {:.3f} | {:.3f} | {:.1f} | {:.3f} |\n", kind, path, all, reading,
             helped.spent, all / std::max(reading, helped.spent), pushing);
}

}  // namespace

int main(int count, char** words) {
  set_blas_threads(1);
  fmt::print("| Command | Input | All work | Reader | Sketch | Ceiling | Pushed |\n");
  for (int at = 2; at < count; ++at) time_stages(words[1], words[at]);
}
