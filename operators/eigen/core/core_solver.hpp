#pragma once

#include <optional>

#include <weir/operators/eigen/summary/summary.hpp>
#include <weir/operators/eigen/verdicts/judge.hpp>

namespace weir {

/// The eigenpairs of the kept entries, with all that is known of them.
struct CoreTrials {
  std::vector<std::uint64_t> keys;
  Spectrum spectrum;
  Readings readings;
  Surroundings surroundings;
  std::size_t count;  ///< How many of the wanted pairs fit the memory.

  /// `ceilings` from elsewhere lower its own.
  [[nodiscard]] Verdicts verdicts(PairOptions options, const Vector& ceilings = {}) const;
};

struct CoreAnswer {
  CoreTrials trials;
  /// Unless all pairs are sharp and ranked: the sketch of the whole matrix, and the rows to look
  /// for in it.
  std::optional<LinearSketch> whole{};
  std::vector<Candidate> candidates{};
};

/// Lanczos on the kept entries, with a verdict on what the spilled ones could change.
CoreAnswer solve_core(const Summary& summary, const PairOptions& wanted);

/// Enough for solve_core() to take in the heaviest ten thousand rows or so.
std::size_t workspace_for_few_rows(const Summary& summary, const PairOptions& options);

}  // namespace weir
