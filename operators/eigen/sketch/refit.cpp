#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/sketch/refit.hpp>

namespace weir {
namespace {

constexpr int probes = 4;
// What is left of a sketch that is explained whole, and what a solve leaves of its own, as shares
// of its norm. Both are sums of many roundings.
constexpr double rounding = 1e-11;
constexpr double solve_rounding = 1e-13;
constexpr Index exhaustive_max_products = 1000;

}  // namespace

Refit::Refit(const LinearSketch& sketch, std::vector<std::uint64_t> support)
    : sketch_{sketch},
      fit_{sketch.measurement(), std::move(support)},
      planes_{to_index(sketch.matrix().planes())},
      amplification_{fit_.amplification()} {
  // Random vectors at right angles to M_S see only what the support does not explain.
  const auto rows = to_index(sketch.rows());
  Matrix outside(planes_ * rows, probes);
  Matrix images(planes_ * rows, probes);
  for (int probe = 0; probe < probes; ++probe) {
    const Vector random = random_vector(planes_ * rows, Random{to_size(probe)});
    outside.col(probe) = fit_.residual(random);
    images.col(probe) = sketch.matrix().times(outside.col(probe));
  }
  const double length = outside.squaredNorm();
  bias_ = outside.cwiseProduct(images).sum() / length;
  noise_ = (images - bias_ * outside).norm() / std::sqrt(length * static_cast<double>(rows));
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

Spectrum Refit::spectrum(const VectorIn& diagonal, const LanczosOptions& options) const {
  const PackedHermitian inner = projected();
  const Vector entries = diagonal.head(fit_.size()).replicate(planes_, 1);
  return extreme_eigenpairs({fit_.size(), planes_,
                             [&](const VectorIn& x, VectorOut y) {
                               y = fit_.unmix(inner.times(fit_.unmix(x))) + entries.cwiseProduct(x);
                             }},
                            options);
}

std::optional<Pairs> Refit::exhaustive_pairs(const PairOptions& options) const {
  const DiagonalFit diagonal{sketch_.diagonal(), support()};
  const double norm = std::hypot(sketch_.matrix().norm(), sketch_.diagonal().norm());
  const double unexplained = std::hypot(noise_, bias_) * static_cast<double>(sketch_.rows());
  if (std::max(unexplained, diagonal.residual_norm()) > rounding * norm) return std::nullopt;
  const Spectrum found = spectrum(diagonal.values(), {.count = to_index(options.count),
                                                      .which = options.which,
                                                      .max_products = exhaustive_max_products});
  // By Weyl, no eigenvalue moves by more than the norms of the errors in the entries.
  const double error =
      solve_rounding * norm * amplification_ / std::max(1.0, static_cast<double>(fit_.size())) +
      noise_ * amplification_ + unexplained + diagonal.residual_norm();
  return exact_pairs(found, support(), options, Status::resolved, error);
}

// N = M_S⁺ W M_S⁺ᴴ for noise W with entries of spread σ, so ‖Nz‖ = σ ‖M_S⁺ᴴz‖ √tr(G⁻¹) for a z that
// is given. One that is chosen to suit N gets up to twice that, as at the edge of the semicircle.
double Refit::fitted_noise(const VectorIn& z) const {
  return 2 * noise_ * fit_.measure(fit_.unmix(z)).norm() * std::sqrt(amplification_);
}

}  // namespace weir
