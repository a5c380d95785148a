#pragma once

#include <optional>

#include <weir/operators/formula/model_frame.hpp>
#include <weir/operators/regression/regression_options.hpp>

namespace weir {

inline constexpr std::size_t most_cluster_ways = 3;

/// What the options of a fit say about its terms, its groups, and what it has to keep.
struct ModelSpec {
  /// Throws an OptionError for a mistake, or for options that do not go together.
  explicit ModelSpec(const RegressionOptions& options);

  /// One factor without robust errors, for which the means of its groups are enough.
  [[nodiscard]] bool has_summed_effect() const { return effects == 1 && !robust; }

  /// The columns that hold the groups, in the rows that the sums are given.
  [[nodiscard]] std::vector<std::string> group_columns() const;

  std::optional<ModelFrame> frame;  ///< If there is a formula.
  bool intercept;
  /// The absorbed effects, and then the clusters that are none of those.
  std::vector<Formula::Grouping> groupings;
  std::size_t effects = 0;
  std::vector<std::size_t> clusters;  ///< Places among the groupings.
  bool robust = false;
  /// What it is that cannot do without the rows, for a message. Empty if sums are enough.
  std::string needs_rows;
};

}  // namespace weir
