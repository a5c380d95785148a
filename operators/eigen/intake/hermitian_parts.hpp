#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/eigen_options.hpp>
#include <weir/operators/eigen/intake/edge_census.hpp>
#include <weir/operators/eigen/sketch/measurement.hpp>

namespace weir {

/// Keeps a few counters of the Hermitian part of the listed matrix W, and of the rest. They tell at
/// the end whether W was Hermitian.
class HermitianParts {
 public:
  /// Random sums of the skew part, then of the Hermitian part off the diagonal, to compare with.
  static constexpr std::size_t buckets = 32;
  using Sums = std::array<double, 2 * buckets>;

  struct Tally {
    Sums sums{};
    EdgeCensus::Tally edges;
  };

  explicit HermitianParts(const EigenOptions& options) : options_{options}, keys_{options.seed} {}

  /// Throws if entries of this schema cannot be added to those so far.
  void admit(const Schema& schema);

  /// These two may run beside add().
  [[nodiscard]] HalfRule rule(bool complex) const {
    return {complex, options_.times_i, options_.edges == Edges::once,
            options_.edges == Edges::simple};
  }
  void tally(const Batch& batch, Tally& tally) const;

  void add(const Tally& tally);

  struct Reading {
    double scale = 1;                    ///< What the Hermitian part must be multiplied by.
    std::optional<Edges> edges{};        ///< How the edge lists were read.
    std::uint64_t reciprocal_pairs = 0;  ///< As in Eigenpairs.
    std::uint64_t self_loops = 0;
  };

  /// Throws an InputError if a matrix is not Hermitian, unless it is only `partial`.
  [[nodiscard]] Reading conclude(bool partial, bool symmetrize) const;

  [[nodiscard]] bool has_edge_lists() const { return inputs_.edge_lists; }
  [[nodiscard]] bool bipartite() const { return inputs_.bipartite; }

  void scale(double factor);
  void save(Snapshot& snapshot) const;
  void save_without_entries(Snapshot& snapshot) const;
  void require_mergeable(const Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot, double factor);

 private:
  /// What kinds of input there have been.
  struct Inputs {
    bool edge_lists = false;
    bool matrices = false;
    bool bipartite = false;
    double rounding = 0;    ///< The coarsest, as in Schema.
    std::string suspect{};  ///< Those that did not promise to be Hermitian.

    static Inputs load(const Snapshot& snapshot);
  };

  /// Throws if they do not go together.
  [[nodiscard]] Inputs joined_with(const Inputs& other) const;
  [[nodiscard]] Sums sums_of(const Batch& batch) const;
  [[nodiscard]] double skew_share() const;
  [[nodiscard]] bool lists_both_directions(bool partial) const;
  [[nodiscard]] Reading listed_once(double scale) const;

  EigenOptions options_;
  Keys keys_;
  Sums sums_{};
  EdgeCensus census_;
  Inputs inputs_;
};

}  // namespace weir
