#pragma once

#include <string>

#include <weir/engine/sharded_updates.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/measurement.hpp>
#include <weir/operators/linalg/packed_hermitian.hpp>

namespace weir {

/// The MAM* sketch proper: Ã = M A Mᴴ.
class LinearSketch {
 public:
  LinearSketch(const Measurement& measurement, std::size_t planes)
      : measurement_{measurement}, matrix_{measurement.rows(), planes} {}

  /// Larger sketches would take too long to solve.
  static constexpr std::size_t most_rows = 16384;

  static std::size_t rows_for(double bytes, std::size_t planes) {
    return std::min(PackedHermitian::order_for(bytes, planes), most_rows);
  }

  void add(const HalfEntries& half);
  [[nodiscard]] LinearSketch copy() const;
  void scale(double factor);

  /// M x, for a vector whose coordinates have those keys.
  [[nodiscard]] Vector measure(std::span<const std::uint64_t> keys, const VectorIn& x) const;

  /// What all the diagonal of A adds to each eigenvalue of the sketch.
  [[nodiscard]] double bias() const {
    return empty_ ? 0 : matrix_.trace() / static_cast<double>(rows());
  }

  [[nodiscard]] bool empty() const { return empty_; }
  [[nodiscard]] std::size_t rows() const { return measurement_.rows(); }
  [[nodiscard]] std::size_t bytes() const { return matrix_.cells().size_bytes(); }
  [[nodiscard]] const Measurement& measurement() const { return measurement_; }
  [[nodiscard]] const PackedHermitian& matrix() const { return matrix_; }

  [[nodiscard]] PackedHermitian& edit() {
    empty_ = false;
    return matrix_;
  }

  void save(Snapshot& snapshot, const std::string& name) const;
  void merge(const Snapshot& snapshot, const std::string& name, double factor = 1);

 private:
  Measurement measurement_;
  PackedHermitian matrix_;
  std::unique_ptr<ShardedUpdates> updates_ = std::make_unique<ShardedUpdates>();
  bool empty_ = true;  // Its pages are then untouched.
};

}  // namespace weir
