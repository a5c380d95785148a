#pragma once

#include <optional>

#include <weir/operators/eigen/summary.hpp>
#include <weir/operators/eigen/verdict.hpp>

namespace weir {

struct CoreAnswer {
  Pairs pairs;
  double noise_floor = 0;
  /// Unless all pairs are sharp: the sketch of the whole matrix, and the rows to look for in it.
  std::optional<LinearSketch> whole{};
  std::vector<Candidate> candidates{};
};

/// Lanczos on the kept entries, with a verdict on what the spilled ones could change.
CoreAnswer solve_core(const Summary& summary, const PairOptions& wanted);

/// Enough for solve_core() to take in the heaviest ten thousand rows or so.
std::size_t workspace_for_few_rows(const Summary& summary, const PairOptions& options);

}  // namespace weir
