#pragma once

#include <optional>

#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/verdict.hpp>

namespace weir {

struct CoreAnswer {
  Pairs pairs;
  bool exact = false;
  double noise_floor = 0;
  /// For an exact answer: ids below the declared order that have no entry, at most `count`.
  std::vector<std::uint64_t> empty_rows{};
  /// Unless all pairs are sharp: the sketch of the whole matrix, and the rows to look for in it.
  std::optional<LinearSketch> whole{};
  std::vector<Candidate> candidates{};
};

/// Lanczos on the kept entries, with a verdict on what the spilled ones could change.
CoreAnswer solve_core(const EigenState& state, const PairOptions& options);

/// The keys of the first `count` declared ids that `used` lacks.
std::vector<std::uint64_t> unused_keys(const EigenState& state, const KeyIndex& used,
                                       std::size_t count);

}  // namespace weir
