#pragma once

#include <memory>

#include <Eigen/SparseCholesky>

#include <weir/operators/eigen/sketch/columns_of_m.hpp>

namespace weir {

/// Least squares on the columns M_S of a support S, with G = M_Sᵀ M_S. Every function takes any
/// number of vectors of the right order laid end to end.
class SupportFit {
 public:
  /// `keys` go by falling weight. The last are dropped until the columns are independent: dropping
  /// a dependent column itself would hand its coordinate to the others without a trace.
  SupportFit(const Measurement& measurement, std::vector<std::uint64_t> keys);

  /// How many columns of M are independent, as a rule.
  static std::size_t capacity(const Measurement& measurement) {
    return measurement.rows() * 9 / 20;
  }

  [[nodiscard]] const std::vector<std::uint64_t>& keys() const { return keys_; }
  [[nodiscard]] const SparseMatrix& columns() const { return columns_; }
  [[nodiscard]] Index size() const { return columns_.cols(); }

  /// An estimate of tr(G⁻¹), the energy that fit() makes of noise of variance 1.
  [[nodiscard]] double amplification() const;

  /// G⁻¹ x
  [[nodiscard]] Vector unmix(const VectorIn& x) const;
  /// M_S x
  [[nodiscard]] Vector measure(const VectorIn& x) const;
  /// The x for which M_S x is nearest to y.
  [[nodiscard]] Vector fit(const VectorIn& y) const;
  /// What is left of y after that fit.
  [[nodiscard]] Vector residual(const VectorIn& y) const;

 private:
  std::vector<std::uint64_t> keys_;
  SparseMatrix columns_;
  Eigen::SimplicialLDLT<SparseMatrix> factor_;
};

}  // namespace weir
