#include <weir/operators/eigen/sketch/support_fit.hpp>
#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

SupportFit::SupportFit(const Measurement& measurement, std::vector<std::uint64_t> keys)
    : keys_{std::move(keys)} {
  constexpr double least_pivot = 1e-6;
  for (;; keys_.resize(keys_.size() * 7 / 8)) {
    columns_ = columns_of(measurement, keys_);
    if (keys_.empty()) return;
    factor_.compute(columns_.transpose() * columns_);
    if (factor_.info() == Eigen::Success && factor_.vectorD().minCoeff() > least_pivot) return;
  }
}

double SupportFit::amplification() const {
  constexpr Index probes = 4;
  return fit(random_vector(probes * columns_.rows(), Random{0})).squaredNorm() / probes;
}

Vector SupportFit::unmix(const VectorIn& x) const {
  if (size() == 0) return {};
  const Matrix solved = factor_.solve(by_plane(x, size()));
  return solved.reshaped();
}

Vector SupportFit::measure(const VectorIn& x) const {
  const Matrix measured = columns_ * by_plane(x, size());
  return measured.reshaped();
}

Vector SupportFit::fit(const VectorIn& y) const {
  const Matrix products = columns_.transpose() * by_plane(y, columns_.rows());
  return unmix(products.reshaped());
}

Vector SupportFit::residual(const VectorIn& y) const {
  if (size() == 0) return y;
  // The second fit removes what the normal equations left by rounding.
  const Vector rest = y - measure(fit(y));
  return rest - measure(fit(rest));
}

}  // namespace weir
