#pragma once

#include <mutex>
#include <optional>

#include <weir/operators/eigen/bit_tests.hpp>
#include <weir/operators/eigen/dense_matrix.hpp>
#include <weir/operators/eigen/heavy_core.hpp>
#include <weir/operators/eigen/heavy_rows.hpp>
#include <weir/operators/eigen/hermitian_parts.hpp>
#include <weir/operators/eigen/linear_sketch.hpp>

namespace weir {

/// The parts of the state that are linear in the matrix.
struct LinearParts {
  void add(const HalfEntries& half) {
    main.add(half);
    if (check) check->add(half);
    if (bits && half.size() > 0) bits->add(half);
  }

  LinearSketch main;
  /// An independent sketch that no decoder sees, to test what they find.
  std::optional<LinearSketch> check{};
  std::optional<BitTests> bits{};
};

/// What an EigenSketch holds, for its solvers.
struct EigenState {
  explicit EigenState(const EigenOptions& chosen)
      : options{chosen}, plan{chosen.memory}, parts{chosen} {}

  /// Sizes the tables. That waits for the first input, which says whether they are complex.
  void allocate(bool with_imaginary);

  EigenOptions options;
  MemoryPlan plan;
  HermitianParts parts;
  bool complex = false;
  std::uint64_t entries = 0;
  /// The ids that exist even without an entry, from the sizes that inputs declare.
  std::uint64_t first_id = 0;
  std::uint64_t order = 0;
  std::uint64_t largest_id = 0;  ///< Tracked for the linear locators only.

  std::optional<LinearParts> linear;
  std::optional<HeavyCore> core;
  std::optional<DenseMatrix> dense;  ///< If set, it has all the data, and the core has none.
  std::optional<HeavyRows> rows;

  std::mutex flushing;  ///< Several threads may solve one const sketch.

  // Reused from batch to batch.
  std::shared_ptr<const Schema> admitted;
  HalfEntryList half{false};
  std::vector<std::string_view> names;
};

}  // namespace weir
