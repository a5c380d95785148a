#pragma once

#include <weir/operators/key_index.hpp>
#include <weir/operators/store/key_buckets.hpp>

namespace weir {

/// Adds up vectors by key, for any number of keys. Each lane sums in a table of its own, and deals
/// that out to buckets when it is full.
class KeySums {
 public:
  /// About `rows` vectors will come. It takes `bytes` of the workspace.
  KeySums(Index width, std::uint64_t rows, std::size_t lanes, std::size_t bytes,
          const Workspace& workspace);

  /// Adds each column of `vectors` times its factor, but for one whose key is NaN.
  void add(std::size_t lane, std::span<const double> keys, const MatrixIn& vectors,
           const VectorIn& factors);

  /// Visits the sum of each key once, as the columns of matrices.
  void drain(const std::function<void(std::size_t lane, const MatrixIn& sums)>& visit) &&;

 private:
  struct Table {
    /// Zero for a new key.
    double* sums_of(double key, Index width);
    [[nodiscard]] Eigen::Map<const Matrix> rows(Index width) const;

    KeyIndex keys;
    std::vector<double> cells;  // Each key, and then its sums.
  };

  void deal_out(std::size_t lane);

  Index width_;
  std::size_t most_keys_;
  Workspace::Lease lease_;
  std::vector<Table> tables_;
  KeyBuckets buckets_;
};

}  // namespace weir
