#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <weir/engine/random.hpp>
#include <weir/engine/source.hpp>
#include <weir/operators/eigen/eigenpairs.hpp>

// Test problems whose answers are known. They are streamed and never held, and the same options
// give the same records.
namespace weir {

struct PlantedOptions {
  std::uint64_t order = std::uint64_t{1} << 27U;
  std::size_t rank = 20;
  std::size_t sparsity = 100;
  bool linear_decay = false;  ///< Eigenvalues 1 - j / rank instead of 2⁻ʲ.
  bool disjoint = false;      ///< Each eigenvector has a support of its own.
  double noise = 0;           ///< The Frobenius norm of what is added.
  std::uint64_t noise_entries = 1'000'000;
  bool rank_one_noise = false;  ///< One spread-out vector instead of independent entries.
  std::uint64_t seed = default_seed;
};

/// The matrices of the MAM* paper's experiments, as symmetric entries with ids from 1.
struct PlantedMatrix {
  Source source;
  std::uint64_t entries;
  Eigenpairs truth;  ///< Of the matrix without its noise.
};

PlantedMatrix planted_matrix(const PlantedOptions& options);

struct GraphProblemOptions {
  unsigned scale = 20;      ///< There are 2^scale vertices, many of them without an edge.
  std::uint64_t edges = 0;  ///< 0 takes 16 for each vertex.
  std::uint64_t seed = default_seed;
};

/// An edge list whose degrees follow a power law: the Kronecker model of Graph500, with scrambled
/// ids. It has repeated edges and self-loops.
Source kronecker_graph(const GraphProblemOptions& options);

struct ProblemOptions {
  std::uint64_t rows = 1'000'000;
  std::size_t columns = 10;
  double noise = 1;  ///< The standard deviation of the errors.
  /// The rows come in this many consecutive parts, in each of which every column is scaled by
  /// exp(unlike × a standard normal).
  std::size_t partitions = 8;
  double unlike = 0;
  std::uint64_t seed = default_seed;
};

/// A table of columns x1, x2, ... and y.
struct RegressionProblem {
  Source source;
  std::vector<double> truth;  ///< The intercept, then the slopes.
};

RegressionProblem regression_problem(const ProblemOptions& options);

struct CorpusOptions {
  std::uint64_t documents = 100'000;
  std::uint64_t words = 100'000;
  std::size_t length = 100;  ///< Entries in each document.
  std::size_t topics = 10;
  std::size_t topic_words = 100;
  std::uint64_t seed = default_seed;
};

/// Word counts grouped by document: Zipf's law, and one topic of its own words to a document.
Source topic_corpus(const CorpusOptions& options);

}  // namespace weir
