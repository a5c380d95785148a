#include <algorithm>
#include <cmath>
#include <limits>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/krylov.hpp>

namespace weir {
namespace {

constexpr double step_rounding = 2 * std::numeric_limits<double>::epsilon();
// What is new in a product is mere rounding below this share of the matrix's norm.
constexpr double closed_length = 1e-15;
// A vector that Gram-Schmidt leaves less of than this needs it again (Daniel, Gragg, Kaufman and
// Stewart).
constexpr double safe_remainder = 0.7;
constexpr double largest_unscaled = 1e100;

}  // namespace

Krylov::Krylov(const LongHermitian& matrix, Index capacity, const Workspace& workspace,
               std::size_t keep_free)
    : basis{matrix.order, matrix.planes, capacity, workspace, keep_free}, matrix_{matrix} {}

void Krylov::multiply(Index from, Index to) {
  const Chunk& x = basis.hold(from);
  matrix_.multiply(x, basis.hold(to, false));
  if (scale_ == 0) {
    const double largest =
        std::max(basis.largest_magnitude(to), std::numeric_limits<double>::min());
    scale_ = largest > 1 / largest_unscaled && largest < largest_unscaled ? 1 : largest;
  }
  if (scale_ != 1) basis.scale(to, 1 / scale_);
}

Krylov::Step Krylov::extend(Index at, Index recent, double coupling) {
  multiply(at - 1, at);
  Basis::Columns near = Basis::range(0, std::min(guide.outliers, at - recent));
  for (Index column = at - recent; column < at; ++column) near.push_back(column);
  const Index count = std::ssize(near);
  const Matrix along = basis.products(near, at).front();
  if (!std::isfinite(scale_) || !along.allFinite()) throw_overflow();
  const double size = std::sqrt(along(count, 0));
  norm = std::max(norm, size);
  if (guide.inner_norm > 0) guide.inner_norm = std::max(guide.inner_norm, size);
  Step step{along(count - 1, 0), basis.subtract(near, {along.topRows(count)}, at)};

  // With wⱼ the overlap of vⱼ with the columns before it, and T the projected matrix,
  // βⱼ wⱼ₊₁ ≤ ‖T - αⱼ‖ wⱼ + βⱼ₋₁ wⱼ₋₁ + ε ‖A‖ + the leak.
  const double spread = (guide.inner_norm > 0 ? guide.inner_norm : norm) + std::abs(step.diagonal);
  const double carried = spread * overlap_[1] + coupling * overlap_[0];
  overlap_ = {overlap_[1], (carried + step_rounding * norm + guide.leak) / step.length};
  if (recent > 2 || !(overlap_[1] <= guide.allowed_overlap))
    step.length = orthogonalize(at, closed_length * norm);
  if (step.length <= closed_length * norm) {
    start(at, true);
    return {step.diagonal, 0};
  }
  basis.scale(at, 1 / step.length);
  return step;
}

void Krylov::start(Index at, bool random) {
  if (random) basis.fill(at, Random{++starts_});
  overlap_[0] = 0;
  basis.scale(at, 1 / orthogonalize(at, 0));
}

// The column before it is mended in the same reading of the basis, or it would spoil the next step.
double Krylov::orthogonalize(Index at, double negligible) {
  const Basis::Columns earlier = Basis::range(0, at);
  worst_overlap_ = std::max(worst_overlap_, overlap_[0]);
  for (Index targets = overlap_[0] > 4 * step_rounding ? 2 : 1;; targets = 1) {
    std::vector<Matrix> along = basis.products(earlier, at + 1 - targets, targets);
    const double before = std::sqrt(along.back()(at, 0));
    for (Matrix& each : along) each.conservativeResize(at, Eigen::NoChange);
    const double removed = along.back().norm();
    const double after = basis.subtract(earlier, along, at + 1 - targets);
    // What is left along the basis is what was taken off, times the overlaps within the basis.
    const double left = worst_overlap_ * removed / after;
    overlap_ = {step_rounding, step_rounding + left};
    const bool clean =
        after > safe_remainder * before && left <= step_rounding + guide.allowed_overlap / 100;
    if (clean || !(after > negligible)) return after;
  }
}

Krylov::Step Krylov::measure(Index at, Index spare) {
  basis.scale(at, 1 / std::sqrt(basis.products({}, at).front()(0, 0)));
  multiply(at, spare);
  const Matrix along = basis.products({at}, spare).front().topRows(1);
  return {along(0, 0), basis.subtract({at}, {along}, spare)};
}

void throw_overflow() { throw InputError{"the matrix's values overflow when they are added up"}; }

}  // namespace weir
