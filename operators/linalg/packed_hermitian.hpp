#pragma once

#include <cstddef>
#include <span>

#include <weir/engine/buffer.hpp>
#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// A dense Hermitian matrix A = L + Lᴴ, of which L's lower triangle is stored row by row: the
/// real parts, then any imaginary parts. So the stored diagonal is half of A's, and adding to
/// (i, j) and (j, i) at once is one update wherever it falls.
class PackedHermitian {
 public:
  PackedHermitian(std::size_t order, std::size_t planes)
      : order_{order}, planes_{planes}, cells_{planes * row_start(order)} {}

  static constexpr std::size_t row_start(std::size_t row) { return row * (row + 1) / 2; }

  /// The largest order that fits `bytes`.
  static std::size_t order_for(double bytes, std::size_t planes);

  [[nodiscard]] std::size_t order() const { return order_; }
  [[nodiscard]] std::size_t planes() const { return planes_; }
  [[nodiscard]] std::span<double> cells() { return cells_.span(); }
  [[nodiscard]] std::span<const double> cells() const { return cells_.span(); }
  [[nodiscard]] double* row(std::size_t at, std::size_t plane = 0) {
    return cells_.data() + plane * row_start(order_) + row_start(at);
  }
  [[nodiscard]] const double* row(std::size_t at, std::size_t plane = 0) const {
    return cells_.data() + plane * row_start(order_) + row_start(at);
  }

  /// The real or imaginary part of A's entry.
  [[nodiscard]] double at(std::size_t i, std::size_t j, std::size_t plane = 0) const {
    const double sign = plane == 0 ? 1 : -1;
    if (i == j) return (1 + sign) * row(i, plane)[i];
    return i > j ? row(i, plane)[j] : sign * row(j, plane)[i];
  }

  [[nodiscard]] Vector times(const VectorIn& x) const;
  [[nodiscard]] Hermitian as_operator() const;
  [[nodiscard]] double trace() const;

  /// The Frobenius norm of A less `offset` times the identity.
  [[nodiscard]] double norm(double offset = 0) const;

  /// The squared lengths of the rows of the same.
  [[nodiscard]] Vector row_energies(double offset = 0) const;

  /// A += factor x xᴴ, for a vector of planes.
  void add_outer(const VectorIn& x, double factor);

  /// A += factor X Xᵀ, for real X with one column for each sample.
  void add_squares(const MatrixIn& samples, double factor = 1);

 private:
  std::size_t order_;
  std::size_t planes_;
  PageArray<double> cells_;
};

}  // namespace weir
