#include <algorithm>
#include <limits>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/sketch/columns_of_m.hpp>
#include <weir/operators/eigen/verdicts/readings.hpp>

// For y = Mz, the image v = X̃y is M(Xz) plus noise, which is what the other rows of X put into
// z's buckets. With n for the noise's mean energy, h = zᴴXz and r² = ‖Xz‖² - h²,
//
//     yᴴv         has mean h        and variance (2n + 4r² + 2h²) / m,
//     ‖v - hy‖²   has mean r² + n   and variance Var(noise energy) + (2r⁴ + 4r²n) / m.
namespace weir {
namespace {

constexpr int trace_probes = 8;
// Energies are capped at this quantile. That can only lower the noise that is subtracted, and it
// keeps a few hubs from deciding the variance.
constexpr double energy_cap = 0.9;

/// A part of the energy of an image that is not X z.
struct NoiseEnergy {
  double mean;
  double deviation;

  [[nodiscard]] double least() const { return std::max(0.0, mean - margin * deviation); }
};

/// The moments of X̃ less its bias, in a `unit` near its norm so that fourth powers stay in range.
class SketchNoise {
 public:
  SketchNoise(const LinearSketch& sketch, double norm, double unit)
      : rows_{static_cast<double>(sketch.rows())} {
    if (norm == 0) return;
    const PackedHermitian& matrix = sketch.matrix();
    const double bias = sketch.bias();
    Vector energies = matrix.row_energies(bias) / square(unit);
    mean_energy_ = energies.mean();
    for (std::size_t row = 0; row < sketch.rows(); ++row)
      diagonal_variance_ += square((matrix.at(row, row) - bias) / unit) / rows_;

    const auto capped = energies.begin() + static_cast<Index>(energy_cap * rows_);
    std::ranges::nth_element(energies, capped);
    energies = energies.cwiseMin(double{*capped});
    capped_energy_ = energies.mean();
    energy_variance_ = (energies.array() - capped_energy_).square().mean();

    for (int probe = 0; probe < trace_probes; ++probe) {
      Vector image =
          random_vector(to_index(matrix.order() * matrix.planes()), Random{to_size(probe)})
              .normalized();
      for (int power = 0; power < 2; ++power) image = (matrix.times(image) - bias * image) / unit;
      fourth_moment_ += image.squaredNorm() / trace_probes;
    }
  }

  [[nodiscard]] double mean_energy() const { return mean_energy_; }

  /// Of ‖X̃y‖², for a unit y with Σ|yₐ|⁴ = `peak`. That weighs the energies of single rows against
  /// their products with each other, whose variance is 2 tr(X̃⁴) / m².
  [[nodiscard]] NoiseEnergy energy(double peak) const {
    const double products = 2 * std::max(0.0, fourth_moment_ - square(mean_energy_)) / rows_;
    return {capped_energy_, std::sqrt((1 - peak) * products + peak * energy_variance_)};
  }

  /// What the cells of X̃'s diagonal add to the variance of yᴴX̃y, over the 2n/m of the others.
  [[nodiscard]] double diagonal_excess() const {
    return std::max(0.0, diagonal_variance_ - 2 * mean_energy_ / rows_);
  }

 private:
  double rows_;
  double mean_energy_ = 0;
  double capped_energy_ = 0;
  double energy_variance_ = 0;
  double diagonal_variance_ = 0;
  double fourth_moment_ = 0;  // tr(X̃⁴) / m
};

/// The largest r² whose reading, less the least noise, is within the margin of `excess`:
/// r² - margin √(2r⁴/m + r² cross) = excess.
double most_across(double excess, double cross, double rows) {
  const double leading = 1 - 2 * square(margin) / rows;
  const double middle = excess + square(margin) * cross / 2;
  return (middle + std::sqrt(square(middle) - leading * square(excess))) / leading;
}

}  // namespace

Readings read_remainder(const LinearSketch& remainder, const DiagonalApart& diagonal,
                        const Trials& trials) {
  const Index count = trials.values.size();
  const auto rows = to_index(remainder.rows());
  const auto m = static_cast<double>(rows);
  const auto planes = to_index(remainder.matrix().planes());
  const Hermitian centred = remainder.centred();
  const double norm = remainder.norm();
  const double unit =
      std::max({trials.values.lpNorm<Eigen::Infinity>(), norm, std::sqrt(diagonal.noise.variance),
                std::numeric_limits<double>::min()});
  const SketchNoise noise{remainder, norm, unit};
  const double n = noise.mean_energy();
  const double variance = square(std::sqrt(diagonal.noise.variance) / unit);

  Readings readings{std::vector<Reading>(to_size(count)), Matrix(count, count)};
  Matrix probes(planes * rows, count);
  Matrix images(planes * rows, count);
  parallel_for(to_size(count), [&](std::size_t task) {
    const auto at = to_index(task);
    const auto z = trials.vectors.col(at);
    Vector y = remainder.measure(trials.keys, z);
    Vector image(y.size());
    centred.multiply(y, image);
    const double length = y.norm();
    probes.col(at) = y /= length;
    image /= length * unit;
    // The sketch distorts its own part of X z, even where the diagonal cancels that.
    const double sketched_along = y.dot(image);
    const double sketched_across = std::max(0.0, image.squaredNorm() - square(sketched_along) - n);
    image += remainder.measure(trials.keys, diagonal.entries.replicate(planes, 1).cwiseProduct(z)) /
             (length * unit);
    images.col(at) = image;

    const Vector weights = moduli_squared(z, std::ssize(trials.keys));
    const double own_peak = weights.squaredNorm();
    const double peak = moduli_squared(y, rows).squaredNorm();
    const NoiseEnergy of_sketch = noise.energy(peak);
    const NoiseEnergy of_diagonal{variance * (1 - own_peak),
                                  variance * std::sqrt(own_peak * (diagonal.noise.kurtosis - 1))};

    const double along = y.dot(image);
    const double energy = (image - along * y).squaredNorm();
    const double excess = std::max(0.0, energy - n - of_diagonal.mean);
    const double spread =
        margin *
        std::sqrt((2 * n + 4 * std::max(excess, sketched_across) + 2 * square(sketched_along)) / m +
                  peak * noise.diagonal_excess() + own_peak * variance);
    const double across =
        most_across(std::max(0.0, energy - of_sketch.least() - of_diagonal.least()),
                    4 * (n / m + variance * weights.maxCoeff()), m);
    const double likely_across =
        significant_part(excess, margin * std::hypot(of_sketch.deviation, of_diagonal.deviation));
    // A z that lacks part of its eigenvector has λ = ‖Az‖² / zᴴAz.
    const double quotient = trials.values(at) / unit + along;
    const double restored = quotient * trials.values(at) > 0 ? likely_across / quotient : 0;
    readings.each[task] = {.along = Interval::around(unit * along, unit * spread),
                           .across = square(unit) * across,
                           .likely_across = square(unit) * likely_across,
                           .likely_shift = unit * significant_part(along + restored, spread)};
  });

  // Given a reading b of variance σ², the expected square of what was read is b² + σ².
  const Vector energies = images.colwise().squaredNorm();
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double expected = product_squared(probes.col(i), images.col(j), planes) +
                              std::max(energies(i), energies(j)) / m;
      readings.couplings(i, j) = readings.couplings(j, i) = square(unit) * expected;
    }
  }
  return readings;
}

// The sketch distorts only what is in it, so reading A - K is far sharper than reading A.
Readings read_whole(const LinearSketch& sketch, std::optional<DiagonalApart> diagonal,
                    const Trials& trials) {
  const Index size = std::ssize(trials.keys);
  LinearSketch remainder = sketch.copy();
  Vector known_diagonal = Vector::Zero(size);
  for (Index at = 0; at < trials.values.size(); ++at) {
    const auto z = trials.vectors.col(at);
    remainder.edit().add_outer(sketch.measure(trials.keys, z), -trials.values(at));
    known_diagonal += trials.values(at) * moduli_squared(z, size);
  }
  if (!diagonal) return read_remainder(remainder, {Vector::Zero(size), {}}, trials);

  // K's diagonal is taken from A's instead, where that is.
  std::vector<Entry> halves;
  for (Index at = 0; const std::uint64_t key : trials.keys)
    halves.push_back({key, key, known_diagonal(at++) / 2});
  remainder.add_to_matrix({halves}, true);
  diagonal->entries -= known_diagonal;
  return read_remainder(remainder, *diagonal, trials);
}

}  // namespace weir
