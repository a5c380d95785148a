#pragma once

#include <functional>

#include <weir/operators/eigen/heavy_rows.hpp>
#include <weir/operators/eigen/linear_sketch.hpp>
#include <weir/operators/eigen/verdict.hpp>

namespace weir {

struct SketchProblem {
  const LinearSketch& sketch;
  /// Without an independent sketch to test them, only refitted vectors are reported.
  const LinearSketch* check = nullptr;
  std::vector<Candidate> candidates{};
  /// If set, it finds the candidates from eigenvectors of the sketch, one to a column.
  std::function<std::vector<Candidate>(const MatrixIn&)> locate{};
};

struct SketchAnswer {
  Pairs pairs;
  double noise_floor = 0;
  /// If set, the matrix has no entries outside these rows.
  std::optional<std::vector<std::uint64_t>> all_rows{};
};

/// Runs both decoders, and keeps the better supported answer.
SketchAnswer solve_sketch(SketchProblem problem, const PairOptions& options);

/// A round budget at which the noise floor would lie well below `value`.
std::size_t memory_for_floor(const MemoryPlan& plan, double floor, double value);

}  // namespace weir
