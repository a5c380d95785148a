#pragma once

#include <cstddef>
#include <cstdint>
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

struct RegressionOptions {
  std::size_t memory = default_memory;
  std::string target{};                 ///< By default the last column, or LIBSVM's label.
  std::vector<std::string> features{};  ///< By default all the others.
  std::string weights{};
  std::string cluster{};  ///< For cluster-robust standard errors.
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
  /// Where an exact fit keeps a file of entries until its end, if that outgrows memory.
  ScratchOptions scratch{};
};

struct FitOptions {
  /// Adds this times the squared coefficients, the intercept aside, to the loss.
  double ridge = 0;
  /// The stream has not ended, so too few rows give counts without estimates instead of an error.
  bool partial = false;
};

Fields fields(RegressionOptions& options);
Fields fields(FitOptions& options);

inline constexpr std::size_t most_levels = 2000;

}  // namespace weir
