#pragma once

#include <memory>

#include <oneapi/tbb/flow_graph.h>

#include <weir/engine/sketch.hpp>

namespace weir {

using SharedBatch = std::shared_ptr<const Batch>;

/// A sink as a node of the host's own flow graph. It takes one batch at a time, and signals each
/// one that it has finished, which suits the decrementer of a limiter_node.
class SinkNode : public tbb::flow::function_node<SharedBatch> {
 public:
  SinkNode(tbb::flow::graph& graph, Sink& sink)
      : function_node{graph, tbb::flow::serial, [&sink](const SharedBatch& batch) {
                        sink.update(*batch);
                        return tbb::flow::continue_msg{};
                      }} {}
};

}  // namespace weir
