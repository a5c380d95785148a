#include <weir/operators/eigen/sketch/ridge_decoder.hpp>

namespace weir {
namespace {

constexpr int reweightings = 4;
constexpr int most_steps = 60;
// For a unit y. The noise in y is far larger.
constexpr double settled_residual = 1e-7;
// It lets a coordinate come back that one round has missed.
constexpr double prior_share = 0.1;

/// Conjugate gradients on M V Mᵀ + ridge, preconditioned by its diagonal, starting from `x`.
void solve(const SparseMatrix& columns, const Vector& variances, double ridge, const MatrixIn& y,
           Matrix& x) {
  const auto times = [&](const Matrix& p) {
    const Matrix inner = variances.asDiagonal() * (columns.transpose() * p);
    return Matrix{columns * inner + ridge * p};
  };
  const Vector scaling = ((columns.cwiseAbs2() * variances).array() + ridge).inverse();
  Matrix residual = y - times(x);
  Matrix direction = scaling.asDiagonal() * residual;
  double size = residual.cwiseProduct(direction).sum();
  for (int step = 0; step < most_steps && residual.squaredNorm() > settled_residual; ++step) {
    const Matrix image = times(direction);
    const double length = size / direction.cwiseProduct(image).sum();
    x += length * direction;
    residual -= length * image;
    const Matrix scaled = scaling.asDiagonal() * residual;
    const double previous = std::exchange(size, residual.cwiseProduct(scaled).sum());
    direction = scaled + size / previous * direction;
  }
}

}  // namespace

RidgeDecoder::RidgeDecoder(const Measurement& measurement, std::span<const Candidate> candidates)
    : prior_(candidates.size()) {
  std::vector<std::uint64_t> keys;
  for (const Candidate& candidate : candidates) {
    prior_(std::ssize(keys)) = candidate.weight;
    keys.push_back(candidate.key);
  }
  columns_ = columns_of(measurement, keys);
  prior_ = prior_.stableNormalized().cwiseAbs2();
}

Vector RidgeDecoder::decode(const VectorIn& y, double noise) const {
  const auto planes = by_plane(y, columns_.rows());
  const double ridge = noise / static_cast<double>(columns_.rows());
  Vector variances = prior_;
  Matrix dual = Matrix::Zero(planes.rows(), planes.cols());
  Matrix x;
  for (int round = 0; round <= reweightings; ++round) {
    solve(columns_, variances, ridge, planes, dual);
    x = variances.asDiagonal() * (columns_.transpose() * dual);
    // The geometric mean of the prior and of what was found keeps either from deciding alone.
    const Vector sharpened = x.rowwise().norm().cwiseProduct(
        prior_.cwiseSqrt().cwiseSqrt().cwiseProduct(x.rowwise().norm().cwiseSqrt()));
    if (sharpened.sum() == 0) break;
    variances = (1 - prior_share) * sharpened / sharpened.sum() + prior_share * prior_;
  }
  return x.reshaped();
}

}  // namespace weir
