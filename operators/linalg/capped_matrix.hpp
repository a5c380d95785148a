#pragma once

#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// DAD, where the diagonal D ≤ 1 scales each row of A that is heavier than a cap down to that cap.
/// Its vectors are in memory.
class CappedMatrix {
 public:
  /// D begins as the identity. `matrix` must outlive this.
  CappedMatrix(const LongHermitian& matrix, const Workspace& workspace);

  [[nodiscard]] double heaviest_row() const { return row_sizes_.maxCoeff(); }

  /// Of those that are not zero.
  [[nodiscard]] double lightest_row() const;

  /// The heaviest row of A itself that is below `limit`, or 0.
  [[nodiscard]] double heaviest_below(double limit) const;

  void set_cap(double cap);

  /// D (A - shift) D
  [[nodiscard]] LongHermitian product(double shift = 0);

  /// Turns y into the unit vector along Dy, and returns ‖Dy‖².
  double scale_back(const Chunk& vector);

 private:
  [[nodiscard]] std::size_t vector_bytes() const;
  void multiply_held(double shift);
  void measure_rows();

  const LongHermitian& matrix_;
  Workspace::Lease lease_;
  Chunk x_;
  Chunk y_;
  Vector scales_;
  Vector row_sizes_;
  Vector unscaled_sizes_;
};

}  // namespace weir
