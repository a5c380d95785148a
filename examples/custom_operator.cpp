// An operator of the host's own doubles the target on its way to the sketch.
#include <cmath>
#include <iostream>

#include <weir/engine/columns.hpp>
#include <weir/engine/graph.hpp>
#include <weir/operators/generate/generate.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

int main() {
  auto problem = weir::regression_problem({.rows = 10'000, .columns = 3, .noise = 0});

  const auto double_target = [](weir::Batch& batch) {
    const auto& columns = batch.schema->columns;
    const auto cells = batch.own_table();
    for (auto at = weir::find_column(columns, "y"); at < cells.size(); at += columns.size()) {
      cells[at] *= 2;
    }
  };
  weir::RegressionSketch sketch;
  weir::Graph{}.then(double_target).into(sketch).run(std::move(problem.source));

  const double slope = weir::least_squares(sketch).coefficients[1].estimate;
  std::cout << slope << " is twice " << problem.truth[1] << '\n';
  return std::abs(slope - 2 * problem.truth[1]) < 1e-7 ? 0 : 1;
}
