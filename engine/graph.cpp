#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <thread>

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <weir/engine/delivery.hpp>
#include <weir/engine/error.hpp>
#include <weir/engine/graph.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/engine/parcel_pool.hpp>

namespace weir {
namespace {

namespace flow = tbb::flow;
using Slot = ParcelPool::Slot;
using Job = std::packaged_task<void()>;
using Stage = flow::function_node<Slot*, Slot*>;

// The ordered stages are the bottleneck, so they never queue behind parsing.
constexpr flow::node_priority_t urgent = 2;
// A batch that has just been parsed is still in the cache.
constexpr flow::node_priority_t follow_on = 1;

constexpr int always_allowed_threads = 8;

// More parcels than this for each thread would only push each other out of the cache.
constexpr std::size_t parcels_per_thread = 4;

std::size_t slot_count(const MemoryPlan& plan, int chosen_threads) {
  const int threads = chosen_threads > 0 ? chosen_threads : tbb::this_task_arena::max_concurrency();
  return std::min((plan.pool + plan.pool_for_threads) / (plan.chunk * MemoryPlan::expansion),
                  parcels_per_thread * static_cast<std::size_t>(std::max(2, threads)));
}

}  // namespace

class Graph::Flow final : public Outlet {
 public:
  explicit Flow(GraphOptions options)
      : chosen_threads{options.threads},
        plan_{options.memory, options.live},
        pool_{slot_count(plan_, chosen_threads), plan_.chunk} {}

  void send(std::size_t bytes, const std::function<void(Parcel&)>& fill) override {
    Slot& slot = pool_.acquire(bytes);
    slot.parcel.attempt([&] { fill(slot.parcel); });
    slot.sequence = sent_++;
    entrance_->try_put(&slot);
  }

  void share_out(std::size_t count, const std::function<void(std::size_t)>& task) override {
    const auto job = std::make_shared<Job>([&] { parallel_for(count, task); });
    std::future<void> done = job->get_future();
    helping_->try_put(job);
    done.get();
  }

  [[nodiscard]] std::size_t threads() const override { return threads_; }
  [[nodiscard]] bool stopping() const override { return stop_requested || failed_; }
  [[nodiscard]] const MemoryPlan& plan() const override { return plan_; }
  [[nodiscard]] const Demand& demand() const override { return demand_; }
  void pause(const std::function<void()>& action) { pool_.while_idle(action); }

  void run(Source source) {
    demand_ = chosen_demand ? *chosen_demand : delivery.demand();
    plan_.make_room_for(delivery.memory());

    const auto sequence = [](const Slot* slot) { return slot->sequence; };
    const auto stage = [this](void (Flow::*step)(Parcel&)) {
      return [this, step](Slot* slot) {
        // An exception that reached TBB would drop the messages ahead of it.
        if (!failed_) slot->parcel.attempt([&] { (this->*step)(slot->parcel); });
        return slot;
      };
    };
    flow::graph graph;
    Stage parsing{graph, flow::unlimited, stage(&Flow::parse)};
    flow::sequencer_node<Slot*> parsed{graph, sequence};
    Stage settling{graph, flow::serial, stage(&Flow::settle), urgent};
    Stage transforming{graph, flow::unlimited, stage(&Flow::transform), follow_on};
    flow::sequencer_node<Slot*> transformed{graph, sequence};
    flow::function_node<Slot*> sinking{graph, flow::serial, [this](Slot* slot) { finish(*slot); },
                                       urgent};
    flow::function_node<std::shared_ptr<Job>> helping{
        graph, flow::unlimited, [](const std::shared_ptr<Job>& job) { (*job)(); }, urgent};
    flow::make_edge(parsing, parsed);
    flow::make_edge(parsed, settling);
    flow::make_edge(settling, transforming);
    flow::make_edge(transforming, transformed);
    flow::make_edge(transformed, sinking);

    entrance_ = &parsing;
    helping_ = &helping;
    threads_ = thread_count();
    sent_ = finished_ = 0;
    failed_ = false;
    std::exception_ptr source_failure;
    graph.reserve_wait();
    std::jthread reader{[&] {
      try {
        std::move(source).send_to(*this);
      } catch (...) {
        source_failure = std::current_exception();
      }
      graph.release_wait();
    }};
    graph.wait_for_all();
    reader.join();

    pool_.shrink();

    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (source_failure) std::rethrow_exception(source_failure);
    // A sequencer that misses a number ends its graph without a word.
    if (finished_ != sent_) throw Error{"internal error: the graph lost a batch"};
  }

  int chosen_threads;
  Delivery delivery;
  std::optional<Demand> chosen_demand;
  std::atomic<bool> stop_requested = false;

 private:
  // NOLINTBEGIN(readability-convert-member-functions-to-static): stages share one signature.
  void parse(Parcel& parcel) {
    if (parcel.decoder) parcel.decoder->parse(parcel);
  }

  void settle(Parcel& parcel) {
    if (parcel.decoder) parcel.decoder->settle(parcel);
  }
  // NOLINTEND(readability-convert-member-functions-to-static)

  void transform(Parcel& parcel) { delivery.prepare(parcel); }

  void deliver(Parcel& parcel) {
    if (parcel.decoder && !parcel.decoder->wanted()) return;
    delivery.apply(parcel);
    if (parcel.decoder) {
      parcel.decoder->commit(parcel);
    } else if (parcel.failure) {
      std::rethrow_exception(parcel.failure);
    }
  }

  void finish(Slot& slot) {
    if (!failed_) {
      try {
        deliver(slot.parcel);
      } catch (...) {
        failure_ = std::current_exception();
        failed_ = true;
      }
    }
    ++finished_;
    pool_.release(slot);
  }

  MemoryPlan plan_;
  Demand demand_;
  ParcelPool pool_;
  Stage* entrance_ = nullptr;
  flow::function_node<std::shared_ptr<Job>>* helping_ = nullptr;
  std::size_t threads_ = 1;
  std::atomic<std::uint64_t> sent_ = 0;
  std::uint64_t finished_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

Graph::Graph(GraphOptions options) : flow_{std::make_unique<Flow>(options)} {}
Graph::~Graph() = default;

Graph& Graph::keeping(Filter filter) {
  flow_->delivery.set_filter(std::move(filter));
  return *this;
}

Graph& Graph::then(Operator step) {
  flow_->delivery.add_operator(std::move(step));
  return *this;
}

Graph& Graph::into(Sink& sink, std::vector<Operator> own_operators) {
  flow_->delivery.add_sink(sink, std::move(own_operators));
  return *this;
}

Graph& Graph::reading(Demand demand) {
  flow_->chosen_demand = std::move(demand);
  return *this;
}

void Graph::run(Source source) {
  with_threads(flow_->chosen_threads, [&] { flow_->run(std::move(source)); });
}

void Graph::stop() noexcept { flow_->stop_requested = true; }
bool Graph::stopped() const { return flow_->stop_requested; }
void Graph::pause(const std::function<void()>& action) { flow_->pause(action); }

void with_threads(int threads, const std::function<void()>& work) {
  if (threads < 0) throw OptionError{"the thread count must not be negative"};
  if (threads == 0) {
    work();
    return;
  }
  // Threads beyond the cores gain nothing, but a few let a small machine test a large one's paths.
  const int cores = tbb::info::default_concurrency();
  threads = std::min(threads, std::max(cores, always_allowed_threads));
  std::optional<tbb::global_control> more_than_cores;
  if (threads > cores)
    more_than_cores.emplace(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena{threads}.execute(work);
}

}  // namespace weir
