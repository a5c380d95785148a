#pragma once

#include <condition_variable>
#include <cstdint>
#include <future>
#include <mutex>

#include <weir/engine/graph.hpp>

namespace weir {

/// Runs a graph in the background on batches that the host pushes in.
class Feed {
 public:
  explicit Feed(Graph& graph);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  /// Copies the batch into the graph, and waits while the graph is full. Any thread of the host's
  /// own may call it. Throws the graph's failure, if it has had one.
  void push(const Batch& batch);

  /// Waits until every batch is in the sinks, and throws the graph's failure, if any.
  void close();

 private:
  void hold_open(Outlet& outlet);
  void release();

  std::mutex mutex_;
  std::condition_variable changed_;
  Outlet* outlet_ = nullptr;
  std::size_t pushing_ = 0;
  std::uint64_t records_ = 0;
  bool started_ = false;
  bool closing_ = false;
  std::shared_future<void> run_;
};

}  // namespace weir
