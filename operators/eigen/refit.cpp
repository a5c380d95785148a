#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/refit.hpp>

namespace weir {
namespace {

constexpr int probes = 4;
constexpr double rounding = 1e-11;
// The most of a vector's energy that may be noise, or lie outside the support.
constexpr double most_stray_energy = 0.12;

}  // namespace

Refit::Refit(const LinearSketch& sketch, std::vector<std::uint64_t> support)
    : sketch_{sketch},
      fit_{sketch.measurement(), std::move(support)},
      planes_{to_index(sketch.matrix().planes())} {
  // Random vectors at right angles to M_S see only what the support does not explain.
  const auto rows = to_index(sketch.rows());
  Matrix outside(planes_ * rows, probes);
  Matrix images(planes_ * rows, probes);
  for (int probe = 0; probe < probes; ++probe) {
    const Vector random = random_vector(planes_ * rows, Random{to_size(probe)});
    outside.col(probe) = fit_.residual(random);
    images.col(probe) = sketch.matrix().times(outside.col(probe));
    amplification_ += fit_.fit(random).squaredNorm() / static_cast<double>(planes_ * probes);
  }
  const double length = outside.squaredNorm();
  bias_ = outside.cwiseProduct(images).sum() / length;
  noise_ = (images - bias_ * outside).norm() / std::sqrt(length * static_cast<double>(rows));
  exhaustive_ =
      std::hypot(noise_, bias_) * static_cast<double>(rows) <= rounding * sketch.matrix().norm();
}

double Refit::noise_floor() const {
  return weir::noise_floor(noise_ * static_cast<double>(sketch_.rows()), sketch_.rows());
}

// M_Sᵀ (Ã - bias) M_S
PackedHermitian Refit::projected() const {
  const SparseMatrix& columns = fit_.columns();
  const PackedHermitian& sketched = sketch_.matrix();
  PackedHermitian product{to_size(fit_.size()), to_size(planes_)};
  parallel_for(product.order() * product.planes(), [&](std::size_t task) {
    const std::size_t i = task % product.order();
    const std::size_t plane = task / product.order();
    const auto gather = [&](auto value_at) {
      for (std::size_t j = 0; j <= i; ++j) {
        double sum = 0;
        for (SparseMatrix::InnerIterator tap{columns, to_index(j)}; tap; ++tap)
          sum += tap.value() * value_at(to_size(tap.row()));
        product.row(i, plane)[j] += j == i ? sum / 2 : sum;
      }
    };
    for (SparseMatrix::InnerIterator tap{columns, to_index(i)}; tap; ++tap) {
      const auto row = to_size(tap.row());
      gather([&](std::size_t column) {
        return tap.value() *
               (sketched.at(row, column, plane) - (plane == 0 && row == column ? bias_ : 0));
      });
    }
  });
  return product;
}

Pairs Refit::pairs(const PairOptions& options) const {
  const PackedHermitian inner = projected();
  const Hermitian on_support{fit_.size(), planes_, [&](const VectorIn& x, VectorOut y) {
                               y = fit_.unmix(inner.times(fit_.unmix(x)));
                             }};
  const Spectrum spectrum = extreme_eigenpairs(on_support, {.count = to_index(options.count),
                                                            .which = options.which,
                                                            .tolerance = exhaustive_ ? 1e-11 : 1e-6,
                                                            .patience = exhaustive_ ? 1000 : 200});
  if (exhaustive_) {
    const double error = 1e-13 * amplification_ / std::max(1.0, static_cast<double>(fit_.size())) *
                         sketch_.matrix().norm();
    return exact_pairs(spectrum, support(), options, Status::resolved,
                       error + 4 * noise_ * amplification_);
  }
  Pairs found;
  for (Index at = 0; at < spectrum.values.size(); ++at) {
    found.push_back(
        judge(spectrum.values(at), spectrum.vectors.col(at), spectrum.residuals(at), options));
  }
  // Seen from outside the support, the sketch has fewer rows, and shows eigenvalues shrunk by as
  // much.
  const auto rows = static_cast<double>(sketch_.rows());
  const double stretch = rows / (rows - static_cast<double>(fit_.size()));
  const Hermitian outside{to_index(sketch_.rows()), planes_, [&](const VectorIn& x, VectorOut y) {
                            const Vector beside = fit_.residual(x);
                            y = stretch *
                                fit_.residual(sketch_.matrix().times(beside) - bias_ * beside);
                          }};
  add_unexplained(found, outside, noise_ * rows * std::sqrt(stretch), options);
  return found;
}

Eigenpair Refit::judge(double value, const VectorIn& vector, double residual,
                       const PairOptions& options) const {
  const auto rows = static_cast<double>(sketch_.rows());
  const double free_rows = rows - static_cast<double>(fit_.size());
  const Vector reader = fit_.measure(fit_.unmix(vector));
  const double noise = square(noise_) * reader.squaredNorm();
  // Whatever of A u lies outside the support is the tail that the refit has cut off.
  const double outside =
      fit_.residual(sketch_.matrix().times(reader)).squaredNorm() - noise * free_rows;
  const double doubt = 3 * noise * std::sqrt(2 * free_rows);
  const double tail = std::max(0.0, outside) * rows / free_rows / square(value);
  const double most_tail = tail + doubt * rows / free_rows / square(value);
  // The tail shares buckets with the support, and so comes back as false weight on it.
  const double leak = most_tail * amplification_ / rows;
  const double error = 4 * std::sqrt(noise * reader.squaredNorm()) + residual +
                       std::abs(value) * (2 * (most_tail + leak) +
                                          4 * std::sqrt(most_tail * reader.squaredNorm() / rows));
  const double stray = most_tail + leak + noise * amplification_ / square(value);
  const bool resolved = merit(value, options.which) > 0 && stray <= most_stray_energy &&
                        error <= widest_error * std::abs(value);
  const double restored = value * (1 + (outside > doubt ? std::min(tail, 1.0) : 0));
  return sparse_pair(resolved ? Status::resolved : Status::unresolved, restored, error, support(),
                     vector, options.sparsity);
}

}  // namespace weir
