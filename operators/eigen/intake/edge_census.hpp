#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <vector>

#include <weir/engine/batch.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/key_index.hpp>

namespace weir {

/// Tells whether an edge list names its edges in both directions, whatever their weights are. It
/// keeps a checksum that each edge and its reverse cancel in, and the totals of the pairs of
/// vertices with the least hashes: all of a small graph, and a fair sample of a large one.
class EdgeCensus {
 public:
  static constexpr std::size_t sample_size = 4096;

  /// The edges between two vertices, in each direction.
  struct Pair {
    std::uint64_t hash;
    std::array<double, 2> weights{};
    std::array<double, 2> counts{};
  };

  /// What one batch adds.
  struct Tally {
    std::uint64_t checksum = 0;
    std::uint64_t self_loops = 0;
    std::vector<Pair> pairs;
  };

  /// The counts of pairs are those of the sample.
  struct Findings {
    bool all_reversed = true;    ///< Each edge is listed as often as its reverse.
    std::size_t equal = 0;       ///< Pairs with the same weight in both directions.
    std::size_t split = 0;       ///< Those of them that list it in different numbers of parts.
    std::size_t unequal = 0;     ///< All other pairs.
    std::size_t reciprocal = 0;  ///< Pairs that are listed in both directions.
    double pairs_per_sampled = 1;
    std::uint64_t self_loops = 0;
  };

  /// It may run beside add().
  void tally(const Batch& batch, Tally& tally) const;
  void add(const Tally& tally);

  /// Nothing if some edges came from a state that kept no census.
  [[nodiscard]] std::optional<Findings> findings(double tolerance) const;

  void save(Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot, double factor);

 private:
  void add(const Pair& pair, double factor);
  [[nodiscard]] std::vector<Pair> sample() const;

  bool whole_ = true;
  std::uint64_t checksum_ = 0;
  std::uint64_t self_loops_ = 0;
  std::atomic<std::uint64_t> largest_hash_ = std::numeric_limits<std::uint64_t>::max();
  KeyIndex places_;
  std::vector<Pair> pairs_;
};

}  // namespace weir
