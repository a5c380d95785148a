// Writes a matrix whose entries outgrow the budget, and finds its eigenvectors in one pass.
#include <cmath>
#include <filesystem>
#include <iostream>

#include <weir/engine/graph.hpp>
#include <weir/io/open.hpp>
#include <weir/io/writer.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/generate/generate.hpp>

using namespace weir::literals;

int main() {
  auto planted = weir::planted_matrix({.noise = 0.5, .noise_entries = 3'000'000});
  const auto file = weir::create_writer("graph.mtx.zst", {.records = planted.entries});
  weir::run(std::move(planted.source), *file);
  file->finish();

  weir::EigenSketch sketch{{.memory = 64_MiB}};
  weir::Graph{{.memory = 64_MiB}}.into(sketch).run(weir::open("graph.mtx.zst"));
  const auto result = weir::top_eigenpairs(sketch, {.count = 3, .sparsity = 100});
  for (const weir::Eigenpair& pair : result.pairs) {
    std::cout << pair.value << " +- " << pair.value_error << '\n';
  }

  std::filesystem::remove("graph.mtx.zst");
  return std::abs(result.pairs[2].value - 0.25) < 0.01 ? 0 : 1;
}
