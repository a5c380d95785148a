#pragma once

#include <weir/operators/regression/sums/gram.hpp>
#include <weir/operators/rows/panel.hpp>

namespace weir {

/// The Gram matrix of all rows, as accurate as Householder QR and usually as fast as the normal
/// equations. A panel's products are summed plainly only while the rows so far prove so well
/// conditioned that the rounding cannot matter, and in extended precision otherwise.
class ExactSums {
 public:
  void add(const Panel& panel, const Design& design);

  /// Each column is a row of the data, over the first slots.
  void add(const MatrixIn& rows, const Design& design);

  /// Adds the plain products of that many rows over the first `slots`, if their rounding cannot
  /// matter. Otherwise it returns false, and the caller adds them in extended precision.
  bool add_if_sound(std::size_t rows, Index slots, const Design& design,
                    const std::function<const Matrix&()>& products);

  void scale(double factor);

  Gram gram;

 private:
  [[nodiscard]] bool covered(const Matrix& products) const;
  bool certify(const Matrix& products, const Design& design);

  Vector certified_;  // The diagonal when the conditioning was last proved; empty if it failed.
  double rows_ = 0;
  double next_attempt_ = 0;
};

/// As batch_products(), in extended precision.
Gram extended_batch_products(const RowBinding& binding, const Batch& batch,
                             const Screening& screening);

}  // namespace weir
