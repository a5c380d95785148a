// A sketch as one stage of the host's own TBB flow graph, behind a limiter.
#include <cmath>
#include <iostream>

#include <weir/engine/flow_node.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>

namespace flow = tbb::flow;

int main() {
  const auto schema =
      std::make_shared<weir::Schema>(weir::Schema{.symmetry = weir::Symmetry::edge_list});
  flow::graph graph;
  std::uint64_t leaf = 0;
  flow::input_node<weir::SharedBatch> star{
      graph, [&](tbb::flow_control& control) -> weir::SharedBatch {
        if (++leaf > 100) control.stop();
        return std::make_shared<weir::Batch>(
            weir::Batch{.schema = schema, .entries = {{0, leaf, 1}}});
      }};

  weir::EigenSketch sketch;
  weir::SinkNode node{graph, sketch};
  flow::limiter_node<weir::SharedBatch> limiter{graph, 8};
  flow::make_edge(star, limiter);
  flow::make_edge(limiter, node);
  flow::make_edge(node, limiter.decrementer());
  star.activate();
  graph.wait_for_all();

  const double value = weir::top_eigenpairs(sketch, {.count = 1}).pairs[0].value;
  std::cout << "a star of 100 leaves has the eigenvalue " << value << '\n';
  return std::abs(value - 10) < 1e-12 ? 0 : 1;
}
