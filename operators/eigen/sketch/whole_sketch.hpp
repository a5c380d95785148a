#pragma once

#include <weir/operators/eigen/sketch/columns_of_m.hpp>
#include <weir/operators/eigen/sketch/linear_sketch.hpp>

namespace weir {

/// The sketch as its decoders see it: Ã with the heavy part of the diagonal put back, less the
/// bias.
class WholeSketch {
 public:
  /// Restores up to `most` of the diagonal entries that were fitted to those keys.
  WholeSketch(const LinearSketch& sketch, std::span<const std::uint64_t> keys,
              const DiagonalFit& diagonal, std::size_t most)
      : WholeSketch{sketch, choose(keys, diagonal, most)} {}

  /// Another sketch of the same entries, with the same part of the diagonal.
  [[nodiscard]] WholeSketch beside(const LinearSketch& other) const { return {other, restored_}; }

  [[nodiscard]] const LinearSketch& sketch() const { return sketch_; }
  [[nodiscard]] Hermitian as_operator() const;

  /// An estimate of the Frobenius norm.
  [[nodiscard]] double norm() const;

  /// A bound on the 2-norm of the part of the diagonal that is not restored.
  [[nodiscard]] double left_out() const { return restored_.left_out; }

 private:
  struct Restored {
    std::vector<std::uint64_t> keys;
    std::vector<double> entries;
    double left_out = 0;
  };

  static Restored choose(std::span<const std::uint64_t> keys, const DiagonalFit& diagonal,
                         std::size_t most);
  WholeSketch(const LinearSketch& sketch, Restored restored);

  const LinearSketch& sketch_;
  Restored restored_;
  SparseMatrix columns_;
};

}  // namespace weir
