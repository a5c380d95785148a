#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/eigen_options.hpp>
#include <weir/operators/eigen/measurement.hpp>

namespace weir {

/// Splits the listed matrix W into its Hermitian part, which is passed on, and the rest, of which
/// a few counters are kept. They tell at the end whether W was Hermitian.
class HermitianParts {
 public:
  explicit HermitianParts(const EigenOptions& options) : options_{options}, keys_{options.seed} {}

  /// Throws if entries of this schema cannot be added to those so far.
  void admit(const Schema& schema);

  /// Writes (W + Wᴴ) / 2 as half entries, and the names in the order of their keys.
  void split(const Batch& batch, HalfEntryList& half, std::vector<std::string_view>& names);

  struct Reading {
    double scale = 1;              ///< What the Hermitian part must be multiplied by.
    std::optional<Edges> edges{};  ///< How the edge lists were read.
  };

  /// Throws an InputError if a matrix is not Hermitian, unless it is only `partial`.
  [[nodiscard]] Reading conclude(bool partial, bool symmetrize) const;

  [[nodiscard]] bool has_edge_lists() const { return edge_lists_; }

  void scale(double factor);
  void save(Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot, double factor);

 private:
  void note(bool edge_lists, bool matrices, const std::string& suspect);
  void count(const Entry& entry, double skew, double hermitian, std::uint64_t plane);

  EigenOptions options_;
  Keys keys_;
  // Random sums of the skew part, then of the Hermitian part off the diagonal, to compare with.
  static constexpr std::size_t buckets = 32;
  std::array<double, 2 * buckets> sums_{};
  bool edge_lists_ = false;
  bool matrices_ = false;
  std::string suspect_;  // The inputs that did not promise to be Hermitian.
};

}  // namespace weir
