#pragma once

#include <functional>

#include <weir/operators/eigen/sketch/linear_sketch.hpp>
#include <weir/operators/eigen/summary/heavy_rows.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {

struct SketchProblem {
  const LinearSketch& sketch;
  /// An independent sketch of the same entries. Without one, only linear fits are tried.
  const LinearSketch* check = nullptr;
  std::vector<Candidate> candidates{};
  /// If set, it finds the candidates from eigenvectors of the sketch, one to a column.
  std::function<std::vector<Candidate>(const MatrixIn&)> locate{};
  double rows_with_entries = 0;  ///< An estimate.
};

struct SketchAnswer {
  Verdicts verdicts;
  Vector ceilings{};  ///< As in Brackets.
  /// If set, the matrix has no entries outside these rows, and no wanted pair is left out.
  std::optional<std::vector<std::uint64_t>> all_rows{};
};

/// Runs both decoders, and keeps the better supported answer.
SketchAnswer solve_sketch(SketchProblem problem, const PairOptions& options);

}  // namespace weir
