#pragma once

#include <cstddef>
#include <vector>

#include <weir/operators/regression/intake/design.hpp>

namespace weir {

/// The sizes that a sketching method works with, once its defaults are filled in.
struct SketchSizes {
  std::size_t partitions = 0;
  std::size_t rows = 0;  ///< Of each partition's sketch, or of a sketch on level 0.

  bool operator==(const SketchSizes&) const = default;
};

SketchSizes choose_sizes(const RegressionOptions& options, const Design& design, bool intercept);

/// Which sketches are kept, and how `multilevel` stacks them.
struct SketchPlan {
  SketchPlan(const RegressionOptions& options, SketchSizes sizes);

  /// A sketch that is a stack of kept ones, each of which sees all the rows.
  using Stack = std::vector<std::size_t>;

  /// A sample above level 0 is the stack of its two halves.
  struct Sample {
    Stack first;
    Stack second;

    [[nodiscard]] Stack whole() const;
  };

  std::vector<std::size_t> rows;  ///< Of each kept sketch.
  std::vector<std::vector<Sample>> levels;
};

/// Bytes for solving with that many slots.
std::size_t solver_bytes(std::size_t slots);

}  // namespace weir
