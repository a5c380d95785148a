#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/choices.hpp>
#include <weir/operators/eigen/eigen_options.hpp>
#include <weir/operators/eigen/whole_vectors.hpp>

namespace weir {

enum class Status : std::uint8_t {
  exact,       ///< Converged on the whole matrix.
  resolved,    ///< Estimated, and within its error.
  unresolved,  ///< Not told apart from noise. It has no value and no vector.
};
constexpr auto choices(Status /*tag*/) { return words("exact", "resolved", "unresolved"); }

struct Eigenpair {
  Status status = Status::unresolved;
  double value = 0;
  double value_error = 0;  ///< The half-width of a 95% interval.
  double captured = 0;     ///< The sum of the squared weights.
  /// The largest coordinates of the unit eigenvector, by falling magnitude. The first is positive.
  std::vector<std::uint64_t> ids{};
  std::vector<std::string> indices{};  ///< The same as the input spells them.
  std::vector<double> weights{};
  std::vector<double> weights_imag{};  ///< Empty for a real matrix.
  std::size_t memory_to_resolve = 0;   ///< A budget that gives an unresolved pair, or 0.
  std::size_t more_coordinates = 0;    ///< Left out by PairOptions::bounded_lists.
  /// Its place in the spectrum, from 1. It is 0 if a larger eigenvalue may have been missed.
  std::size_t rank = 0;
  /// Another listed pair has the same value, so any mixture of their vectors would do as well.
  bool repeated = false;
};

/// What the method `automatic` needs for the exact answer. Either is enough, and 0 is not known.
struct ExactNeeds {
  std::size_t memory = 0;     ///< A budget, without scratch.
  std::uint64_t scratch = 0;  ///< Bytes of scratch, at any budget.
};

struct Eigenpairs {
  std::string method;  ///< "exact", "core" or "sketch": what the answer rests on.
  std::uint64_t entries = 0;
  std::uint64_t order = 0;  ///< As declared, or 0. Ids then run from `first_id`.
  std::uint64_t first_id = 0;
  /// No eigenvalue above it is missing from the ranks that are listed, whatever its vector is.
  double noise_floor = 0;
  std::size_t sketch_rows = 0;
  std::optional<Edges> edges{};  ///< How edge lists were read.
  /// What A = W + Wᵀ has doubled. Beyond 4096 pairs of vertices, the first is from a sample.
  std::uint64_t reciprocal_pairs = 0;
  std::uint64_t self_loops = 0;
  bool bipartite = false;  ///< Row i and column j have the ids 2i and 2j + 1.
  std::uint64_t subtracted_entries = 0;
  std::vector<Eigenpair> pairs{};
  /// One column for each pair, if they were asked for. Until the last copy of this pointer is gone,
  /// they may hold on to scratch.
  std::shared_ptr<const WholeVectors> vectors{};
  std::uint64_t scratch_bytes = 0;  ///< The most that has been in use at once.
  ExactNeeds exact_needs{};         ///< Set if a pair is unresolved or has no rank.
  bool proved = false;  ///< The errors of a sketched answer are bounds, and its ranks are certain.
  bool interrupted = false;  ///< PairOptions::watch ended the solve.

  [[nodiscard]] bool lacks_ranks() const {
    return std::ranges::count(pairs, 0, &Eigenpair::rank) > 0;
  }
  std::string note{};  ///< Why the answer is not exact, where it should have been.
  /// For PageRank, the one pair's error is that of its vector, which sums to 1, in the 1-norm.
  GraphOperator graph_operator = GraphOperator::adjacency;
};

/// All listed coordinates of a pair, including those that it does not hold itself. Their `index`
/// may be empty unless `spelled`.
void each_coordinate(const Eigenpairs& result, std::size_t number, bool spelled,
                     const std::function<void(const Coordinate&)>& visit);

}  // namespace weir
