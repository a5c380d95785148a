#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include <weir/engine/fields.hpp>
#include <weir/engine/memory.hpp>
#include <weir/engine/random.hpp>
#include <weir/engine/scratch.hpp>
#include <weir/operators/linalg/which.hpp>

namespace weir {

enum class EigenMethod : std::uint8_t {
  automatic,  ///< Exact, unless a sketch is proved right or is all that fits.
  sketch,     ///< MAM* alone.
  exact,      ///< Never sketched: it fails instead.
};
constexpr auto choices(EigenMethod /*tag*/) { return words("auto", "sketch", "exact"); }

/// How the coordinates of an eigenvector are found in the sketch.
enum class Locator : std::uint8_t {
  energy,  ///< The heaviest rows. The fastest, but heavy cancellation misleads it.
  bits,    ///< Bit tests. Fully linear, for ids of any size.
  scan,    ///< CoSaMP over every id. Fully linear, in time proportional to the order.
};
constexpr auto choices(Locator /*tag*/) { return words("energy", "bits", "scan"); }

/// What an edge list W stands for.
enum class Edges : std::uint8_t {
  automatic,  ///< `both` if W turns out symmetric, else `once`.
  once,       ///< A = W + Wᵀ.
  both,       ///< A = W.
  simple,     ///< Each pair of vertices counts once, with its largest weight, as in NetworkX.
};
constexpr auto choices(Edges /*tag*/) { return words("auto", "once", "both", "simple"); }

/// The matrix that is made from a graph's weights W.
enum class GraphOperator : std::uint8_t {
  adjacency,   ///< A, as Edges says.
  normalized,  ///< D^-½ A D^-½, for spectral embedding.
  pagerank,    ///< The random surfer's, along the direction of the edges.
};
constexpr auto choices(GraphOperator /*tag*/) {
  return words("adjacency", "normalized", "pagerank");
}

struct EigenOptions {
  std::size_t memory = default_memory;
  EigenMethod method = EigenMethod::automatic;
  Locator locator = Locator::energy;
  Edges edges = Edges::automatic;
  bool symmetrize = false;  ///< Use (A + Aᴴ) / 2.
  bool times_i = false;     ///< Use iA, which is Hermitian for a real skew-symmetric A.
  std::uint64_t seed = default_seed;
  /// Where the entries go when they outgrow memory. A stream without an end should have none.
  ScratchOptions scratch{};
  /// Rows and columns are different sets of vertices. By default the input tells.
  std::optional<bool> bipartite{};
};

enum class SolveStage : std::uint8_t { proving, numbering, sorting, iterating, fitting };

struct SolveProgress {
  SolveStage stage;
  std::size_t products = 0;
  std::size_t converged = 0;  ///< Of the wanted pairs.
  std::size_t wanted = 0;
};

/// A sparsity that cuts nothing off.
inline constexpr std::size_t all_coordinates = std::numeric_limits<std::size_t>::max();

inline constexpr std::size_t usual_listed = 100;

struct PairOptions {
  std::size_t count = 6;
  /// Coordinates to list of each vector. For PCA it also asks for components that have no others.
  std::optional<std::size_t> sparsity{};
  Which which = Which::largest;
  /// Without the refit, each eigenvector of the sketch is decoded on its own, as in the paper.
  bool refit = true;
  /// The stream has not ended, so a matrix that is empty or not symmetric yet is no error.
  bool partial = false;
  /// As EigenOptions::symmetrize, decided after the pass.
  bool symmetrize = false;
  /// Bytes for the solver; 0 takes what the sketch's budget leaves.
  std::size_t workspace = 0;
  /// The residual to reach, relative to each eigenvalue. Without it, an exact answer reaches 10⁻¹¹,
  /// and a proved one 1%.
  std::optional<double> tolerance{};
  /// Also give Eigenpairs::vectors.
  bool whole_vectors = false;
  /// Lists of coordinates count against the budget. Those that do not fit are cut short, and
  /// each_coordinate() gives the rest.
  bool bounded_lists = false;
  /// Called often during an exact solve. If it returns false, the pairs so far are the answer.
  std::function<bool(const SolveProgress&)> watch{};
  /// For eigs. All but the first need the store.
  GraphOperator graph_operator = GraphOperator::adjacency;
  double damping = 0.85;  ///< Of PageRank.
  /// For PCA: also give Components::scores.
  bool scores = false;

  [[nodiscard]] std::size_t listed() const { return sparsity.value_or(usual_listed); }
};

inline constexpr std::size_t most_pairs = 1000;

Fields fields(EigenOptions& options);
Fields fields(PairOptions& options, EigenMethod method = EigenMethod::automatic,
              bool has_two_ends = true);

/// The rows that several kinds share.
Field& add_method(Fields& table, EigenMethod& method);
Field& add_locator(Fields& table, Locator& locator, EigenMethod method);

}  // namespace weir
