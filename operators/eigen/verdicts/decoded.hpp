#pragma once

#include <weir/operators/eigen/sketch/leading.hpp>
#include <weir/operators/eigen/sketch/support_fit.hpp>
#include <weir/operators/eigen/sketch/whole_sketch.hpp>
#include <weir/operators/eigen/verdicts/brackets.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

// The paper's own method: the values are those of the sketch, and each vector is decoded alone. It
// also serves where a decoded vector lacks much of its eigenvector, as the hubs of a graph do
// without their many neighbours.
namespace weir {

/// A vector for each significant eigenvalue of a sketch.
struct Decoded {
  std::vector<std::uint64_t> keys;
  Matrix vectors;
  /// The share of the eigenvector's energy that each has, or 0 if it is not confirmed.
  Vector shares;
};

/// Confirms vectors by their overlap with the eigenvectors of an independent sketch.
Decoded confirm(std::vector<std::uint64_t> keys, Matrix vectors, const Leading& leading,
                const WholeSketch& check, Which which);

/// Decodes by least squares, whose noise is known without a second sketch.
Decoded fit_each(const SupportFit& fit, const Leading& leading);

/// `seen` are the sketch's eigenvalues, and `centre` is the mean one of the matrix.
Verdicts judge_decoded(const Decoded& decoded, const Vector& seen, const Brackets& brackets,
                       double centre, const PairOptions& options);

}  // namespace weir
