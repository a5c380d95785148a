#pragma once

#include <weir/operators/eigen/sketch/columns_of_m.hpp>
#include <weir/operators/eigen/summary/heavy_rows.hpp>

namespace weir {

/// The decoder for vectors that are merely compressible: x = V Mᵀ (M V Mᵀ + σ²)⁻¹ y, where the
/// diagonal V starts from the candidates' weights and is sharpened by each x.
class RidgeDecoder {
 public:
  RidgeDecoder(const Measurement& measurement, std::span<const Candidate> candidates);

  /// `y` is a unit vector, and `noise` the share of its energy that no x explains.
  [[nodiscard]] Vector decode(const VectorIn& y, double noise) const;

 private:
  SparseMatrix columns_;
  Vector prior_;
};

}  // namespace weir
