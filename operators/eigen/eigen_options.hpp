#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <weir/engine/choices.hpp>
#include <weir/engine/memory.hpp>
#include <weir/engine/random.hpp>
#include <weir/operators/linalg/which.hpp>

namespace weir {

enum class EigenMethod : std::uint8_t {
  automatic,  ///< Exact while the data fits, and sketched beyond that.
  sketch,     ///< MAM* alone.
};
constexpr auto choices(EigenMethod /*tag*/) { return words("auto", "sketch"); }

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
};
constexpr auto choices(Edges /*tag*/) { return words("auto", "once", "both"); }

struct EigenOptions {
  std::size_t memory = default_memory;
  EigenMethod method = EigenMethod::automatic;
  Locator locator = Locator::energy;
  Edges edges = Edges::automatic;
  bool symmetrize = false;  ///< Use (A + Aᴴ) / 2.
  bool times_i = false;     ///< Use iA, which is Hermitian for a real skew-symmetric A.
  std::uint64_t seed = default_seed;
};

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
};

inline constexpr std::size_t most_pairs = 1000;

}  // namespace weir
