#pragma once

#include <vector>

#include <weir/engine/buffer.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/summary/heavy_rows.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// The `bits` locator: the block of the paper's sublinear sketch that its decoder reads,
///
///     (buckets ⊗ bit tests) · A · (first block of M, folded)ᴴ.
///
/// A key that dominates its bucket can be read off the signs of that bucket's tests.
class BitTests {
 public:
  static constexpr std::size_t most_buckets = 8192;
  static constexpr std::size_t bytes_per_bucket() {
    return repeats * folds * tests * sizeof(double);
  }
  static std::size_t buckets_for(double bytes) {
    return std::min(static_cast<std::size_t>(bytes) / bytes_per_bucket(), most_buckets);
  }

  BitTests(std::size_t buckets, const Measurement& measurement);

  void add(const HalfEntries& half);
  [[nodiscard]] BitTests copy() const;

  /// The keys behind eigenvectors of the sketch, one to a column. The time does not depend on the
  /// order of the matrix.
  [[nodiscard]] std::vector<Candidate> locate(const MatrixIn& vectors) const;

  void scale(double factor) { as_vector(cells_.span()) *= factor; }
  void save(Snapshot& snapshot) const { snapshot.view("bit tests", cells_.span()); }
  void merge(const Snapshot& snapshot, double factor);

 private:
  static constexpr std::size_t repeats = 3;
  static constexpr std::size_t folds = 32;
  static constexpr std::size_t tests = 65;  // One for each bit, and one that all keys pass.

  using Pattern = Eigen::Matrix<double, tests, 1>;
  static Pattern pattern(std::uint64_t key);

  struct Place {
    Index bucket;
    double sign;
  };
  [[nodiscard]] Place place(std::uint64_t key, std::size_t repeat) const;
  [[nodiscard]] std::vector<Candidate> peel(Matrix readings) const;

  Measurement measurement_;
  std::size_t buckets_;
  PageArray<double> cells_;  // By bucket, then fold, then test.
};

}  // namespace weir
