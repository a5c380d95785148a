#pragma once

#include <cstddef>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/eigen_options.hpp>

namespace weir {

/// The sizes of the hashed tables of a summary. They are chosen once and saved with it, and two
/// summaries add up if theirs agree.
struct EigenShape {
  std::size_t blocks = 2;       ///< Of the measurement M.
  std::size_t width = 0;        ///< Rows of each block.
  std::size_t check_width = 0;  ///< The same for the check sketch, or 0 if there is none.
  std::size_t bit_buckets = 0;  ///< Of the `bits` locator.
  std::size_t mass_cells = 0;
  std::size_t diagonal_cells = 0;  ///< Or 0 if the diagonal is in the sketch itself.

  bool operator==(const EigenShape&) const = default;

  /// For a summary of that many bytes that is all there is to answer from.
  static EigenShape for_answers(const EigenOptions& options, std::size_t bytes, bool complex);

  /// What a summary of that many bytes and without a core gives its heavy rows.
  static std::size_t row_counter_bytes(std::size_t bytes);

  /// The same for their names, which come on top. They are held twice while some are dropped.
  static std::size_t row_name_bytes(std::size_t bytes);

  /// For one that only proposes. Its tables stay in the cache.
  static EigenShape for_proposals(std::size_t bytes, bool complex);

  /// Throws an InputError unless it suits the options.
  static EigenShape load(const Snapshot& snapshot, const EigenOptions& options);
  void save(Snapshot& snapshot) const;

  [[nodiscard]] std::size_t bytes(bool complex) const;
};

}  // namespace weir
