#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <weir/engine/fields.hpp>
#include <weir/engine/memory.hpp>
#include <weir/engine/random.hpp>
#include <weir/engine/scratch.hpp>

namespace weir {

enum class RegressionMethod : std::uint8_t {
  exact,
  stacked,      ///< Sketches each partition, and solves once on all the sketches.
  partitioned,  ///< Sketches and solves each partition, and averages the solutions.
  averaged,     ///< Averages the solutions of several sketches of all the rows.
  multilevel,   ///< Multilevel Monte Carlo over sketches of doubling size.
};
constexpr auto choices(RegressionMethod /*tag*/) {
  return words("exact", "stacked", "partitioned", "averaged", "multilevel");
}

/// How the errors of the rows may differ, where there are no clusters.
enum class Vcov : std::uint8_t { iid, hc1 };
constexpr auto choices(Vcov /*tag*/) { return words("iid", "hc1"); }

struct RegressionOptions {
  std::size_t memory = default_memory;
  std::string target{};                 ///< By default the last column, or LIBSVM's label.
  std::vector<std::string> features{};  ///< By default all the others.
  std::string weights{};
  std::string cluster{};  ///< For cluster-robust standard errors: "firm", or "firm,year".
  bool intercept = true;

  RegressionMethod method = RegressionMethod::exact;
  // For the sketches, where 0 picks a size from the budget and the number of columns.
  std::size_t partitions = 0;
  std::size_t sketch_rows = 0;
  bool partition_by_input = false;
  /// One is CountSketch, which can cancel a row of high leverage against another.
  std::size_t sketch_nonzeros = 4;
  bool gaussian = false;  ///< The papers' dense sketch, at the cost of all its rows for each row.
  std::size_t levels = 4;
  std::size_t samples = 0;  ///< On each level; 0 allocates them optimally.
  bool antithetic = true;
  bool reuse = true;  ///< Build finer sketches from the samples of the level below.
  std::uint64_t seed = default_seed;
  /// Files of entries are parts of one matrix. By default each has rows of its own, and it is an
  /// error if they look like such parts.
  std::optional<bool> add_entries{};

  /// "log(y) ~ x * z | firm + year", in place of the target, the features and the intercept.
  std::string formula{};
  Vcov vcov = Vcov::iid;
  /// Keep the rows, and refine the answer of `stacked` to the exact one.
  bool refine = false;
  std::size_t fits_in_budget = 1;  ///< How many fits of one pass share `memory`.
  /// Where rows go that have to be kept, once they outgrow memory.
  ScratchOptions scratch{};
};

struct FitOptions {
  /// Adds this times the squared coefficients, the intercept aside, to the loss.
  double ridge = 0;
  /// The stream has not ended, so too few rows give counts without estimates instead of an error.
  bool partial = false;
  double confidence = 0.95;  ///< Of the intervals.
  /// For Wald tests: "x == z & w == 0", or the name of a term whose coefficients are all zero.
  std::vector<std::string> tests{};
  /// Whether to fill Fit::covariance. By default an exact fit does, up to `most_usual_covariance`
  /// coefficients.
  std::optional<bool> covariance{};
  std::size_t workspace =
      0;  ///< The solver's memory; 0 takes what the sketch leaves of its budget.
  /// A long solve asks it now and then, and throws Interrupted if it says no.
  std::function<bool()> proceed{};
};

Fields fields(RegressionOptions& options);
Fields fields(FitOptions& options);

inline constexpr std::size_t most_levels = 2000;
inline constexpr std::size_t most_usual_covariance = 200;

}  // namespace weir
