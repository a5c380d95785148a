#pragma once

#include <cstdint>
#include <mutex>
#include <span>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/linalg/packed_hermitian.hpp>
#include <weir/operators/rows/panel.hpp>
#include <weir/operators/rows/sparse_panel.hpp>

namespace weir {

/// Σ y yᵀ and Σ y over many vectors y: the features themselves for a covariance, or their
/// measurements for a sketch. Vectors wait in blocks, dense ones for BLAS and sparse ones so that
/// each row of the sums is visited once for a whole block.
class SampleSums {
 public:
  /// Pages beyond `size`, the dimensions in use, are not touched.
  SampleSums(std::size_t capacity, std::size_t size, std::size_t block_bytes);

  [[nodiscard]] std::size_t capacity() const { return squares_.order(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  void grow(std::size_t size);

  /// Where dense vectors wait, after a slot of ones. It has room for at least one more.
  [[nodiscard]] Panel& dense_panel();

  /// Adds the upper triangle of the products of such slots.
  void add_products(const Matrix& products);

  /// Adds to the sparse vector that end_sparse() completes.
  void push(std::uint32_t index, double value) { sparse_.push(index, value); }
  void end_sparse();

  /// Takes y yᵀ out of the sums, for the y with a and b at i < j.
  void remove_square(std::uint32_t i, double a, std::uint32_t j, double b) {
    removed_(i) += a * a;
    removed_(j) += b * b;
    if (a != 0 && b != 0) squares_.row(j)[i] -= a * b;
  }

  [[gnu::always_inline]] void prefetch(std::uint32_t i, std::uint32_t j) const {
    __builtin_prefetch(squares_.row(j) + i, 1);
  }

  /// Writes the sums over all vectors into a zero matrix of order size(), and returns Σ y.
  Vector total(PackedHermitian& squares) const;

  /// Puts views of the same in a snapshot. The waiting vectors are added first, to spare a copy.
  void save(Snapshot& snapshot, const std::string& squares, const std::string& sums) const;

  /// Adds sums whose dimension i is dimension `places[i]` here.
  void add(std::span<const double> squares, std::span<const double> sums,
           std::span<const std::uint32_t> places);

  /// Corrects for `count` vectors with those sums, to each of which `offset` should have been
  /// added.
  void add_offset(const Vector& offset, const Vector& sums, double count);

  void scale(double factor);

 private:
  void add_waiting(PackedHermitian& squares, Vector& sums) const;
  void flush() const;

  // Several threads may save and solve one const sketch, and saving ends the waiting.
  mutable std::mutex mutex_;
  mutable PackedHermitian squares_;
  mutable Vector sums_;
  // Still to be taken off the diagonal, whose cells each lie on a page of their own.
  mutable Vector removed_;
  std::size_t size_;
  std::size_t block_bytes_;
  mutable Panel dense_;
  mutable SparsePanel sparse_;
};

/// squares = (squares - sums sumsᵀ / count) / (count - 1), or without the sums if not `centre`.
void to_covariance(PackedHermitian& squares, const Vector& sums, double count, bool centre);

}  // namespace weir
