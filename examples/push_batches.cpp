// Two of the host's threads push rows in, and wait whenever the graph is full.
#include <cmath>
#include <iostream>
#include <thread>

#include <weir/engine/feed.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

int main() {
  const auto schema = std::make_shared<weir::Schema>(
      weir::Schema{.layout = weir::Layout::table, .columns = {{"x"}, {"y"}}});
  weir::RegressionSketch sketch;
  weir::Graph graph;
  weir::Feed feed{graph.into(sketch)};
  const auto produce = [&](int first) {
    for (int x = first; x < 2000; x += 2) {
      feed.push({.schema = schema, .values = {1.0 * x, 3.0 * x + 7}});
    }
  };
  std::thread other{produce, 1};
  produce(0);
  other.join();
  feed.close();

  const weir::Fit fit = weir::least_squares(sketch);
  std::cout << fit.rows << " rows, slope " << fit.coefficients[1].estimate << '\n';
  return fit.rows == 2000 && std::abs(fit.coefficients[1].estimate - 3) < 1e-12 ? 0 : 1;
}
