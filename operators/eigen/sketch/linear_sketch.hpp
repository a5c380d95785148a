#pragma once

#include <string>

#include <weir/engine/sharded_updates.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/sketch/diagonal_sketch.hpp>
#include <weir/operators/eigen/sketch/measurement.hpp>
#include <weir/operators/linalg/packed_hermitian.hpp>

namespace weir {

/// The MAM* sketch proper: Ã = M A Mᴴ. If it has cells for the diagonal of A, that goes there.
class LinearSketch {
 public:
  LinearSketch(const Measurement& measurement, std::size_t planes, std::size_t diagonal_cells = 0)
      : measurement_{measurement}, matrix_{measurement.rows(), planes}, diagonal_{diagonal_cells} {}

  /// Larger sketches would take too long to solve.
  static constexpr std::size_t most_rows = 16384;

  static std::size_t rows_for(double bytes, std::size_t planes) {
    return std::min(PackedHermitian::order_for(bytes, planes), most_rows);
  }

  void add(const HalfEntries& half);

  /// To Ã alone, which takes the diagonal entries too or else leaves them out.
  void add_to_matrix(const HalfEntries& half, bool with_diagonal);

  [[nodiscard]] LinearSketch copy() const;
  void scale(double factor);

  /// M x, for a vector whose coordinates have those keys.
  [[nodiscard]] Vector measure(std::span<const std::uint64_t> keys, const VectorIn& x) const;

  /// What any diagonal entries in Ã add to each of its eigenvalues.
  [[nodiscard]] double bias() const {
    return empty_ ? 0 : matrix_.trace() / static_cast<double>(rows());
  }

  /// Ã less its bias, and the Frobenius norm of that. The norm throws an InputError if its square
  /// is out of range.
  [[nodiscard]] Hermitian centred() const;
  [[nodiscard]] double norm() const;

  /// Whether Ã is untouched.
  [[nodiscard]] bool empty() const { return empty_; }
  [[nodiscard]] std::size_t rows() const { return measurement_.rows(); }
  [[nodiscard]] std::size_t bytes() const { return matrix_.cells().size_bytes(); }
  [[nodiscard]] const Measurement& measurement() const { return measurement_; }
  [[nodiscard]] const PackedHermitian& matrix() const { return matrix_; }

  [[nodiscard]] const DiagonalSketch& diagonal() const { return diagonal_; }
  [[nodiscard]] DiagonalSketch& diagonal() { return diagonal_; }

  [[nodiscard]] PackedHermitian& edit() {
    empty_ = false;
    return matrix_;
  }

  void save(Snapshot& snapshot, const std::string& name) const;
  void merge(const Snapshot& snapshot, const std::string& name, double factor = 1);

  /// Adds a stretch of the cells of another Ã.
  void add_cells(std::size_t first, std::span<const double> cells, double factor);

 private:
  Measurement measurement_;
  PackedHermitian matrix_;
  DiagonalSketch diagonal_;
  std::unique_ptr<ShardedUpdates> updates_ = std::make_unique<ShardedUpdates>();
  bool empty_ = true;  // Its pages are then untouched.
};

}  // namespace weir
