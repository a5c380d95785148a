#include <chrono>

#include <oneapi/tbb/task_arena.h>

#include <weir/engine/error.hpp>
#include <weir/engine/feed.hpp>

namespace weir {

Feed::Feed(Graph& graph) {
  // The background thread gets as many threads as the caller's arena has. It cannot join that
  // arena, where the caller may hold the only slot.
  const int threads = tbb::this_task_arena::max_concurrency();
  run_ = std::async(std::launch::async, [this, &graph, threads] {
    const auto mark_started = [this](void*) {
      const std::lock_guard lock{mutex_};
      started_ = true;
      changed_.notify_all();
    };
    const std::unique_ptr<void, decltype(mark_started)> even_on_failure{this, mark_started};
    with_threads(threads,
                 [&] { graph.run(Source{[this](Outlet& outlet) { hold_open(outlet); }}); });
  });
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return started_; });
}

Feed::~Feed() {
  release();
  run_.wait();
}

void Feed::hold_open(Outlet& outlet) {
  using namespace std::chrono_literals;
  std::unique_lock lock{mutex_};
  outlet_ = &outlet;
  started_ = true;
  changed_.notify_all();
  while (!closing_ && !outlet.stopping()) changed_.wait_for(lock, 50ms);
  outlet_ = nullptr;
  changed_.wait(lock, [&] { return pushing_ == 0; });
}

void Feed::push(const Batch& batch) {
  if (!batch.schema) throw OptionError{"a pushed batch needs a schema"};
  if (batch.schema->named) throw OptionError{"a pushed batch cannot have named ids"};
  std::unique_lock lock{mutex_};
  Outlet* const outlet = outlet_;
  if (outlet == nullptr) {
    lock.unlock();
    std::shared_future{run_}.get();
    throw OptionError{"the feed is closed"};
  }
  ++pushing_;
  const std::uint64_t first_record = std::exchange(records_, records_ + batch.records());
  lock.unlock();

  const std::size_t bytes = batch.entries.size() * sizeof(Entry) + batch.table().size_bytes();
  outlet->send(bytes / MemoryPlan::expansion, [&](Parcel& parcel) {
    parcel.batch = batch;
    parcel.batch.first_record = first_record;
    static_cast<void>(parcel.batch.own_table());
  });

  lock.lock();
  if (--pushing_ == 0 && outlet_ == nullptr) changed_.notify_all();
}

void Feed::release() {
  const std::lock_guard lock{mutex_};
  closing_ = true;
  changed_.notify_all();
}

void Feed::close() {
  release();
  run_.get();
}

}  // namespace weir
