#pragma once

#include <span>
#include <vector>

#include <Eigen/SparseCore>

#include <weir/operators/eigen/sketch/measurement.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {

using SparseMatrix = Eigen::SparseMatrix<double>;

/// The columns of M that belong to some keys.
inline SparseMatrix columns_of(const Measurement& measurement,
                               std::span<const std::uint64_t> keys) {
  SparseMatrix columns(to_index(measurement.rows()), std::ssize(keys));
  columns.reserve(to_index(keys.size() * measurement.blocks()));
  for (Index at = 0; at < columns.cols(); ++at) {
    columns.startVec(at);
    measurement.for_each_tap(keys[to_size(at)], [&](Measurement::Tap tap) {
      columns.insertBack(tap.row, at) = tap.weight;
    });
  }
  columns.finalize();
  return columns;
}

/// A vector of planes, as one column for each plane.
inline Eigen::Map<const Matrix> by_plane(const VectorIn& x, Index order) {
  return {x.data(), order, x.size() / order};
}

/// |xᵢ|² for each coordinate of a vector of planes.
inline Vector moduli_squared(const VectorIn& x, Index order) {
  return by_plane(x, order).rowwise().squaredNorm();
}

}  // namespace weir
