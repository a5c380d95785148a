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

enum class SolveStage : std::uint8_t { proving, numbering, sorting, iterating };

struct SolveProgress {
  SolveStage stage;
  std::size_t products = 0;
  std::size_t converged = 0;  ///< Of the wanted pairs.
  std::size_t wanted = 0;
};

/// A sparsity that cuts nothing off.
inline constexpr std::size_t all_coordinates = std::numeric_limits<std::size_t>::max();

struct PairOptions {
  std::size_t count = 6;
  std::size_t sparsity = 100;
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
};

inline constexpr std::size_t most_pairs = 1000;

Fields fields(EigenOptions& options);
Fields fields(PairOptions& options, EigenMethod method = EigenMethod::automatic);

/// The row that eigs and pca share.
Field& add_method(Fields& table, EigenMethod& method);

}  // namespace weir
