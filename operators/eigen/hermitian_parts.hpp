#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/eigen_options.hpp>
#include <weir/operators/eigen/measurement.hpp>

namespace weir {

/// Keeps a few counters of the Hermitian part of the listed matrix W, and of the rest. They tell at
/// the end whether W was Hermitian.
class HermitianParts {
 public:
  /// Random sums of the skew part, then of the Hermitian part off the diagonal, to compare with.
  static constexpr std::size_t buckets = 32;
  using Sums = std::array<double, 2 * buckets>;

  explicit HermitianParts(const EigenOptions& options) : options_{options}, keys_{options.seed} {}

  /// Throws if entries of this schema cannot be added to those so far.
  void admit(const Schema& schema);

  /// These two depend on the options alone.
  [[nodiscard]] HalfRule rule(bool complex) const {
    return {complex, options_.times_i, options_.edges == Edges::once};
  }
  [[nodiscard]] Sums tally(const Batch& batch) const;

  void add(const Sums& sums);
  [[nodiscard]] const Sums& sums() const { return sums_; }

  struct Reading {
    double scale = 1;              ///< What the Hermitian part must be multiplied by.
    std::optional<Edges> edges{};  ///< How the edge lists were read.
  };

  /// Throws an InputError if a matrix is not Hermitian, unless it is only `partial`.
  [[nodiscard]] Reading conclude(bool partial, bool symmetrize) const;

  [[nodiscard]] bool has_edge_lists() const { return edge_lists_; }

  void scale(double factor);
  void save(Snapshot& snapshot, const Sums& sums) const;
  void merge(const Snapshot& snapshot, double factor);

 private:
  void note(bool edge_lists, bool matrices, const std::string& suspect);

  EigenOptions options_;
  Keys keys_;
  Sums sums_{};
  bool edge_lists_ = false;
  bool matrices_ = false;
  std::string suspect_;  // The inputs that did not promise to be Hermitian.
};

}  // namespace weir
