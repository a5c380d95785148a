// One pass feeds two sketches.
#include <cmath>
#include <iostream>

#include <weir/engine/graph.hpp>
#include <weir/operators/generate/generate.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

int main() {
  auto problem = weir::regression_problem({.rows = 100'000, .columns = 5});

  weir::PcaSketch pca;
  weir::RegressionSketch regression{{.target = "y"}};
  weir::run(std::move(problem.source), pca, regression);
  const weir::Components components = weir::principal_components(pca, {.count = 2});
  const weir::Fit fit = weir::least_squares(regression);

  std::cout << "the first component leans on " << components.pairs[0].indices[0] << ", and R2 is "
            << fit.r2 << '\n';
  const bool right = components.pairs[0].indices[0] == "y" &&
                     std::abs(fit.coefficients[1].estimate - problem.truth[1]) < 0.02;
  return right ? 0 : 1;
}
