#pragma once

#include <array>
#include <functional>
#include <span>

#include <weir/engine/buffer.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// The diagonal of a matrix, as a CountSketch of its own.
///
/// Inside M A Mᴴ it would crowd into the m cells of that matrix's diagonal, where it shifts every
/// eigenvalue by tr(A) / m and scatters them by ‖diag A‖ / √m.
class DiagonalSketch {
 public:
  static constexpr std::size_t repeats = 3;
  /// A fit converges quickly with this many cells for each row.
  static constexpr std::size_t cells_per_fitted_row = 5;
  static constexpr std::size_t least_cells = 1024;
  static constexpr std::size_t most_cells = std::size_t{1} << 22U;

  /// With no cells, it is not in use.
  explicit DiagonalSketch(std::size_t cells = 0) : cells_{cells} {}

  struct Tap {
    std::uint32_t cell;
    double sign;
  };
  using Taps = std::array<Tap, repeats>;
  [[nodiscard]] Taps taps(std::uint64_t key) const;

  void add(std::uint64_t key, double value);
  [[nodiscard]] DiagonalSketch copy() const;

  [[nodiscard]] bool in_use() const { return !cells_.empty(); }
  [[nodiscard]] bool empty() const { return empty_; }
  [[nodiscard]] double trace() const { return trace_; }
  [[nodiscard]] std::span<const double> cells() const { return cells_.span(); }

  /// An estimate of the diagonal's 2-norm.
  [[nodiscard]] double norm() const;

  void scale(double factor);
  void save(Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot, double factor = 1);

 private:
  PageArray<double> cells_;
  double trace_ = 0;
  bool empty_ = true;  // Its pages are then untouched.
};

/// The diagonal entries of some rows, by least squares. Heavy rows that are among them no longer
/// disturb the others, and if they are all the rows, the entries are exact.
class DiagonalFit {
 public:
  DiagonalFit(const DiagonalSketch& sketch, std::span<const std::uint64_t> keys);

  /// The same for any vector that is sketched in this way. No cells stand for zeros.
  using TapsOf = std::function<DiagonalSketch::Taps(std::uint64_t)>;
  DiagonalFit(std::span<const double> cells, TapsOf taps, std::span<const std::uint64_t> keys);

  /// For the rows that were fitted, in their order.
  [[nodiscard]] const Vector& values() const { return values_; }

  /// For rows that were not.
  [[nodiscard]] Vector read(std::span<const std::uint64_t> keys) const;

  /// Of the error e of one entry, which has mean zero.
  struct Noise {
    double variance = 0;         ///< E e²
    double kurtosis = 1;         ///< E e⁴ / (E e²)²
    double largest_reading = 0;  ///< No row outside the fit reads as more than this, in magnitude.
  };
  [[nodiscard]] const Noise& noise() const { return noise_; }

  /// The 2-norm of what the fitted rows leave unexplained.
  [[nodiscard]] double residual_norm() const;

 private:
  [[nodiscard]] double reading(std::uint64_t key) const;
  void measure_noise();

  TapsOf taps_;
  Vector values_;
  Vector residual_;
  Noise noise_;
};

}  // namespace weir
