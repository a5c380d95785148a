#include <algorithm>

#include <weir/operators/distinct_count.hpp>
#include <weir/operators/eigen/sketch/columns_of_m.hpp>
#include <weir/operators/eigen/verdicts/lacking_mass.hpp>

// With sᵢ = Σⱼ |Eᵢⱼ|, Gershgorin's theorem and Cauchy's inequality give
//
//     ‖E‖₂ ≤ max sᵢ,    |zᴴEz| ≤ Σ |zᵢ|² sᵢ,    ‖Ez‖² ≤ max sᵢ · Σ |zᵢ|² sᵢ.
namespace weir {
namespace {

// A ShortSum keeps 20 bits after the point, so its rounding has a deviation of at most 2⁻¹⁰ of it.
constexpr double mass_rounding = 1 + margin / 1024;

// Leaves the few heavy rows out of the background, where they would decide its variance.
constexpr double background_quantile = 0.99;
constexpr std::size_t background_cells = 65536;

/// What other rows put into a row's cell, counted up to `cap`.
struct Background {
  explicit Background(const RowMasses& masses) {
    const auto cells = masses.cells().first(std::min(masses.cells().size(), background_cells));
    Vector sample(cells.size());
    std::ranges::transform(cells, sample.begin(),
                           [](const auto& cell) { return cell.all.value(); });
    const auto quantile = sample.begin() + static_cast<Index>(background_quantile *
                                                              static_cast<double>(cells.size()));
    std::ranges::nth_element(sample, quantile);
    cap = *quantile;
    sample = sample.cwiseMin(cap);
    mean = sample.mean();
    deviation = (sample.array() - mean).matrix().stableNorm() /
                std::sqrt(static_cast<double>(cells.size()));
  }

  double cap;
  double mean;
  double deviation;
};

}  // namespace

LackingMass::LackingMass(const HeavyCore& core, const CoreMatrix& matrix, double rows)
    : typical_{core.typical_spill()}, rows_{rows}, total_{core.masses().total} {
  const RowMasses& masses = core.masses();
  const HalfEntries kept = core.kept();
  const auto size = to_index(matrix.rows().size());
  held_ = outer_ = Vector::Zero(size);
  std::vector<ShortSum> cells(masses.cells().size());
  std::ranges::transform(masses.cells(), cells.begin(), &RowMasses::Cell::spilled);
  for (std::size_t at = 0; at < kept.size(); ++at) {
    const double magnitude = kept.magnitude(at);
    const auto [row, column] = matrix.places(at);
    if (matrix.holds(at)) {
      held_(row) += magnitude;
      held_(column) += magnitude;
      continue;
    }
    cells[masses.place(kept.entries[at].row)].add(magnitude, at);
    cells[masses.place(kept.entries[at].column)].add(magnitude, at);
    if (const std::uint32_t inside = std::min(row, column); inside != KeyIndex::absent)
      outer_(inside) += magnitude;
  }
  largest_ = mass_rounding * std::ranges::max(cells, {}, &ShortSum::value).value();

  // Other rows have the background's mass in the cell, and what was not kept of that was spilled.
  const Background others{masses};
  deviation_ = others.deviation;
  most_ = own_ = Vector(size);
  for (Index at = 0; at < size; ++at) {
    const RowMasses::Cell& cell = masses.cell(matrix.rows().keys()[to_size(at)]);
    const double kept_of_others = cell.all.value() - cell.spilled.value() - held_(at) - outer_(at);
    most_(at) = mass_rounding * cell.spilled.value();
    own_(at) = cell.spilled.value() - others.mean + std::clamp(kept_of_others, 0.0, others.cap);
  }
}

void LackingMass::refine(Readings& readings, const Trials& trials,
                         const Vector& outer_residuals) const {
  Vector bounds(trials.values.size());
  for (Index at = 0; at < bounds.size(); ++at) {
    const Trial trial{trials.values(at), moduli_squared(trials.vectors.col(at), held_.size()),
                      outer_residuals(at)};
    refine(readings.each[to_size(at)], trial);
    bounds(at) = trial.weights.dot(most_);
  }
  readings.couplings = readings.couplings.cwiseMin(bounds * bounds.transpose());
}

// Kept entries that lead out of the matrix add to the residual alone.
void LackingMass::refine(Reading& reading, const Trial& trial) const {
  const double bound = trial.weights.dot(most_);
  reading.along = reading.along.moved_into(Interval::around(0, bound));
  reading.across = std::min(reading.across,
                            square(std::sqrt(largest_ * bound) + std::sqrt(trial.outer_residual)));
  reading.across = std::max(reading.across, trial.outer_residual);
  if (trial.value == 0) return;
  const double most_likely =
      bound + std::min(reading.likely_across, reading.across) / std::abs(trial.value);
  reading.likely_shift = std::clamp(reading.likely_shift, -most_likely, most_likely);

  // Spilled entries that lead to different rows add their squares to the residual.
  const double scattered = typical_ * std::max(0.0, trial.weights.dot(own_));
  const double unseen = std::max(0.0, scattered + trial.outer_residual - reading.likely_across);
  reading.likely_across = std::min(reading.likely_across + unseen, reading.across);
  reading.likely_shift += unseen / trial.value;
  reading.lone_shift = lone_shift(reading, trial);
  reading.resonant_shift =
      std::max(std::sqrt(reading.likely_across), hidden_residual(reading, trial));
}

// λ - θ = zᴴEz + rᴴ(λ - C)⁻¹r, where r is the residual and C the rest of the matrix. The second
// term is r² / θ if r lies in the bulk.
//
// The masses give another bound. The kept entries of row i, of mass kᵢ, lead to coordinates of mean
// size θzᵢ / kᵢ. If the lost ones, which were the lighter, lead to none larger on average, and each
// counts twice at its heavier end, then λ - θ = zᴴEu / zᴴu, for the true eigenvector u, is within
//
//     (1 + r² / θ²) (Σ |zᵢ|² sᵢ min(1, 2θ / kᵢ) + ‖Oz‖² / θ),
//
// where sᵢ is the spilled mass alone, and O has the kept entries that lead out of the matrix.
Interval LackingMass::lone_shift(const Reading& reading, const Trial& trial) const {
  const double value = trial.value;
  const double theta = std::abs(value);
  Interval shift = reading.along;
  if (value > 0) shift.high += reading.across / theta;
  if (value < 0) shift.low -= reading.across / theta;

  const Vector shares = trial.weights.cwiseProduct(yields(trial));
  const double own = std::max(0.0, shares.dot(own_)) + margin * deviation_ * shares.norm();
  const double by_mass = (1 + reading.likely_across / square(theta)) *
                         (std::min(own, shares.dot(most_)) + trial.outer_residual / theta);
  // What the sketch does show overrules that.
  if (std::max({shift.low, -shift.high, std::abs(reading.likely_shift)}) <= by_mass)
    shift = shift.moved_into(Interval::around(0, by_mass));

  const double pushed = resonance(trial);
  return {shift.low - pushed, shift.high + pushed};
}

// Rows that have lost half of θ could hold a missed eigenvector of its size. Their residual is then
// |zᵢ| sᵢ, as far as the sketch lets their lost entries line up with z.
double LackingMass::hidden_residual(const Reading& reading, const Trial& trial) const {
  const Vector lost = own_.cwiseProduct(yields(trial));
  const Vector suspect = (lost.array() >= std::abs(trial.value) / 2).select(lost, 0);
  const double lined_up = std::min(1.0, reading.along.reach_from(0) / trial.weights.dot(suspect));
  return lined_up * std::sqrt(trial.weights.dot(suspect.cwiseAbs2()));
}

Vector LackingMass::yields(const Trial& trial) const {
  return (2 * std::abs(trial.value) / held_.array()).min(1);
}

// One eigenvalue outside the bulk is to be expected: a graph has one near its mean degree, whose
// vector is spread over all N rows. Its coupling to z is Σ |zᵢ| sᵢ / √N.
double LackingMass::resonance(const Trial& trial) const {
  if (rows_ == 0) return 0;
  const double degree = total_ / rows_;
  const double coupling =
      std::max(0.0, trial.weights.cwiseSqrt().dot(own_ + outer_)) / std::sqrt(rows_);
  const double gap =
      std::abs(std::abs(trial.value) - degree) - margin * DistinctCount::relative_error * degree;
  return repulsion(Vector::Constant(1, square(coupling)), Vector::Constant(1, gap));
}

}  // namespace weir
