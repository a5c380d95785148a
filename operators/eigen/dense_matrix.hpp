#pragma once

#include <functional>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/measurement.hpp>
#include <weir/operators/linalg/packed_hermitian.hpp>

namespace weir {

/// A matrix that lists most of its positions, held whole. It takes a quarter of the memory of a
/// table of entries, and no hashing.
class DenseMatrix {
 public:
  DenseMatrix(std::uint64_t first_id, std::size_t order, bool complex, Keys keys)
      : first_id_{first_id}, keys_{keys}, matrix_{order, complex ? 2U : 1U} {}

  [[nodiscard]] const PackedHermitian& matrix() const { return matrix_; }

  /// Of each row.
  [[nodiscard]] std::vector<std::uint64_t> keys() const;

  /// `half` is the Hermitian part of `listed`, entry by entry. Their ids must lie in the matrix.
  void add(std::span<const Entry> listed, const HalfEntries& half);

  /// Hands over the entries that are not zero, a row at a time.
  void each_row(const std::function<void(HalfEntryList&)>& take) const;

  void scale(double factor) { as_vector(matrix_.cells()) *= factor; }
  void save(Snapshot& snapshot) const { snapshot.view("dense matrix", matrix_.cells()); }
  void merge(const Snapshot& snapshot) {
    as_vector(matrix_.cells()) += as_vector(snapshot.array("dense matrix", matrix_.cells().size()));
  }

 private:
  std::uint64_t first_id_;
  Keys keys_;
  PackedHermitian matrix_;
};

}  // namespace weir
