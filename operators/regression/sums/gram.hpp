#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/linalg/double_double.hpp>
#include <weir/operators/regression/intake/design.hpp>
#include <weir/operators/rows/panel.hpp>
#include <weir/operators/rows/sparse_panel.hpp>

namespace weir {

/// How carefully products of columns are summed.
enum class Precision : std::uint8_t {
  single,  ///< Twice as fast as plain, and good enough to precondition a well-conditioned fit.
  plain,
  extended,  ///< To 28 digits at six times the work, which matches Householder QR on any input.
};

/// The upper triangle of X Xᵀ.
Matrix plain_products(const MatrixIn& x);

/// The sums of products of all slots, in double-double. It grows at the end, and adds across
/// designs, which a triangular factor would not.
class Gram {
 public:
  explicit Gram(std::size_t size = 0) { grow(size); }

  static constexpr std::size_t bytes_for(std::size_t size) {
    return size * (size + 1) / 2 * sizeof(DoubleDouble);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<const DoubleDouble> cells() const { return cells_; }
  [[nodiscard]] DoubleDouble at(std::size_t i, std::size_t j) const { return cells_[place(i, j)]; }
  void grow(std::size_t size);
  [[nodiscard]] Gram of_slots(std::span<const std::uint32_t> slots) const;

  /// Adds the upper triangle of a matrix over the first slots.
  void add(const Matrix& products, double factor = 1);

  /// Adds X Xᵀ, where X has a column for each row of the data.
  void add_rows(const MatrixIn& x, Precision precision, double factor = 1);

  /// Adds the products of one row's dense slots, or those of its levels, exactly.
  void add_dense(const VectorIn& row);
  void add_levels(const Panel& panel, Index row);

  /// Adds the products of sparse rows, exactly.
  void add(const SparsePanel& panel);

  /// Adds one over the first slots.
  void add(const Gram& other);

  /// Adds the cells of a Gram of another design.
  void add(std::span<const DoubleDouble> cells, const Design::Translation& translation);

  /// The product of two slots after adding an offset to each.
  [[nodiscard]] DoubleDouble offset_at(std::size_t i, std::size_t j, DoubleDouble offset_i,
                                       DoubleDouble offset_j) const;

  void scale(double factor);

 private:
  static constexpr std::size_t place(std::size_t i, std::size_t j) {
    return i >= j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
  }

  std::size_t size_ = 0;
  std::vector<DoubleDouble> cells_;
};

}  // namespace weir
