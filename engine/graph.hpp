#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <weir/engine/memory.hpp>
#include <weir/engine/sketch.hpp>
#include <weir/engine/source.hpp>

namespace weir {

struct GraphOptions {
  std::size_t memory = default_memory;
  /// 0 runs in the caller's TBB arena, which by default has every core.
  int threads = 0;
  /// Answers will be taken during the pass; see MemoryPlan.
  bool live = false;
};

/// One pass from a source through operators to sinks, as a TBB flow graph:
///
///     source -> parse* -> in order: settle -> operators*, prepare* -> in order: admit, apply,
///     commit
///
/// Starred stages run in parallel. What the sinks see does not depend on the thread count.
class Graph {
 public:
  explicit Graph(GraphOptions options = {});
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Operators and sinks see only the rows that it keeps. Faults still name their place in the
  /// input.
  Graph& keeping(Filter filter);

  Graph& then(Operator step);

  /// The sink must outlive the run. Sinks of one graph run side by side. `own_operators` work on a
  /// copy of each batch that only this sink sees, and must keep its records in place.
  Graph& into(Sink& sink, std::vector<Operator> own_operators = {});

  /// The source reads what the sinks demand. Where operators need other columns or records, this
  /// says which instead.
  Graph& reading(Demand demand);

  /// Returns when the source has ended and every batch is in the sinks. On a failure the sinks
  /// hold exactly the records before it.
  void run(Source source);

  /// Asks the source to end early. Safe in a signal handler.
  void stop() noexcept;

  [[nodiscard]] bool stopped() const;

  /// Runs `action` between two batches, when the sinks may be read. For other threads than the
  /// graph's own.
  void pause(const std::function<void()>& action);

 private:
  class Flow;
  std::unique_ptr<Flow> flow_;
};

template <typename... Sinks>
void run(Source source, Sinks&... sinks) {
  Graph graph;
  (graph.into(sinks), ...);
  graph.run(std::move(source));
}

/// Runs `work` on that many threads; 0 leaves the choice to the caller's arena.
void with_threads(int threads, const std::function<void()>& work);

}  // namespace weir
