#include <algorithm>
#include <limits>

#include <weir/engine/random.hpp>
#include <weir/operators/eigen/sketch/diagonal_sketch.hpp>

namespace weir {
namespace {

// Two rows that share two of their three cells converge by (2/3)² a sweep, so this many reach
// rounding.
constexpr int most_sweeps = 50;
// As a share of the noise that is left.
constexpr double settled_step = 0.1;

}  // namespace

DiagonalSketch::Taps DiagonalSketch::taps(std::uint64_t key) const {
  const auto width = static_cast<std::uint32_t>(cells_.size() / repeats);
  Taps found{};
  for (std::uint32_t repeat = 0; repeat < repeats; ++repeat) {
    const std::uint64_t bits = Random{repeat}.bits(key);
    found.at(repeat) = {repeat * width + scale_bits(bits, width), bits >> 63U != 0 ? -1.0 : 1.0};
  }
  return found;
}

void DiagonalSketch::add(std::uint64_t key, double value) {
  for (const auto [cell, sign] : taps(key)) cells_[cell] += sign * value;
  trace_ += value;
  empty_ = false;
}

DiagonalSketch DiagonalSketch::copy() const {
  DiagonalSketch twin{cells_.size()};
  if (!empty_) std::ranges::copy(cells(), twin.cells_.data());
  twin.trace_ = trace_;
  twin.empty_ = empty_;
  return twin;
}

double DiagonalSketch::norm() const {
  return empty_ ? 0 : as_vector(cells()).stableNorm() / std::sqrt(double{repeats});
}

void DiagonalSketch::scale(double factor) {
  if (!empty_) as_vector(cells_.span()) *= factor;
  trace_ *= factor;
}

void DiagonalSketch::save(Snapshot& snapshot) const {
  snapshot.view("diagonal", empty_ ? std::span<const double>{} : cells());
  snapshot.facts["trace"] = trace_;
}

void DiagonalSketch::merge(const Snapshot& snapshot, double factor) {
  if (snapshot.array("diagonal").empty()) return;
  as_vector(cells_.span()) += factor * as_vector(snapshot.array("diagonal", cells_.size()));
  trace_ += factor * snapshot.fact<double>("trace");
  empty_ = false;
}

DiagonalFit::DiagonalFit(const DiagonalSketch& sketch, std::span<const std::uint64_t> keys)
    : DiagonalFit{sketch.empty() ? std::span<const double>{} : sketch.cells(),
                  [&sketch](std::uint64_t key) { return sketch.taps(key); }, keys} {}

// Gauss-Seidel: each row in turn takes the mean of what its cells still hold.
DiagonalFit::DiagonalFit(std::span<const double> cells, TapsOf taps,
                         std::span<const std::uint64_t> keys)
    : taps_{std::move(taps)}, values_{Vector::Zero(std::ssize(keys))}, residual_{as_vector(cells)} {
  if (cells.empty()) return;
  const double rounding = std::numeric_limits<double>::epsilon() * residual_.cwiseAbs().maxCoeff();
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    double largest_step = 0;
    for (Index at = 0; at < values_.size(); ++at) {
      const double step = reading(keys[to_size(at)]);
      for (const auto [cell, sign] : taps_(keys[to_size(at)])) residual_(cell) -= sign * step;
      values_(at) += step;
      largest_step = std::max(largest_step, std::abs(step));
    }
    const double noise = residual_.stableNorm() / std::sqrt(static_cast<double>(residual_.size()));
    if (largest_step <= std::max(rounding, settled_step * noise)) break;
  }
  measure_noise();
}

// A reading is the mean of three cells, which divides their variance and their excess kurtosis by
// three. A fit of s rows to n cells shrinks the residual's variance by 1 - s/n, and raises the
// error's by as much.
void DiagonalFit::measure_noise() {
  constexpr double repeats = DiagonalSketch::repeats;
  constexpr double normal_kurtosis = 3;
  const double largest = residual_.cwiseAbs().maxCoeff();
  if (largest == 0) return;
  const double free_share =
      1 - static_cast<double>(values_.size()) / static_cast<double>(residual_.size());
  const auto squares = (residual_ / largest).array().square();
  const double kurtosis = squares.square().mean() / square(squares.mean());
  noise_ = {.variance = squares.mean() * square(largest / free_share) / repeats,
            .kurtosis = normal_kurtosis + (kurtosis - normal_kurtosis) / repeats,
            .largest_reading = largest};
}

double DiagonalFit::reading(std::uint64_t key) const {
  double sum = 0;
  for (const auto [cell, sign] : taps_(key)) sum += sign * residual_(cell);
  return sum / DiagonalSketch::repeats;
}

Vector DiagonalFit::read(std::span<const std::uint64_t> keys) const {
  Vector entries = Vector::Zero(std::ssize(keys));
  if (residual_.size() == 0) return entries;
  std::ranges::transform(keys, entries.begin(), [&](std::uint64_t key) { return reading(key); });
  return entries;
}

double DiagonalFit::residual_norm() const {
  return residual_.size() == 0
             ? 0
             : residual_.stableNorm() / std::sqrt(double{DiagonalSketch::repeats});
}

}  // namespace weir
