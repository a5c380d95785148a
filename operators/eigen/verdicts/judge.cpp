#include <algorithm>
#include <numeric>

#include <weir/operators/eigen/verdicts/judge.hpp>

// With hᵢ = zᵢᴴAzᵢ and residuals rᵢ for p orthonormal trials, and a ceiling ρ ≥ λₚ₊₁ below all hᵢ,
//
//     hᵢ ≤ λᵢ ≤ hᵢ + rᵢ² / (hᵢ - ρ)
//
// by Cauchy's interlacing and by Temple's and Lehmann's bounds, up to the repulsion among the
// trials. No eigenvalue above ρ is then missing. Without such a gap, all that is certain is that
// some eigenvalue lies within ‖Az - θz‖ of θ.
namespace weir {
namespace {

// r / λ is the tangent of the angle between z and its eigenvector if the rest of z lies in the
// bulk. This leaves z four fifths of its energy on the eigenvector.
constexpr double widest_turn = 0.5;

/// A trial, with its sign taken out.
struct Contender {
  Index trial;
  double sign;
  double value;       // The best guess of |λ|.
  Interval quotient;  // Holds |zᴴAz|.
};

class Judge {
 public:
  Judge(const Trials& trials, const Readings& readings, const Surroundings& surroundings,
        const PairOptions& options)
      : trials_{trials}, readings_{readings}, surroundings_{surroundings}, options_{options} {
    for (Index at = 0; at < trials.values.size(); ++at) {
      const double theta = trials.values(at);
      // Rows without entries give eigenvalues of zero, of which a sketch cannot count.
      if (!(sort_key(theta, options.which) > 0)) continue;
      const Reading& reading = readings.each[to_size(at)];
      const double sign = std::copysign(1.0, theta);
      const auto [low, high] =
          std::minmax({sign * (theta + reading.along.low), sign * (theta + reading.along.high)});
      const double value = sign * (theta + reading.likely_shift);
      if (std::sqrt(reading.likely_across) > widest_turn * (height(sign, (low + high) / 2)))
        continue;
      contenders_.push_back({at, sign, value, {low, high}});
    }
    std::ranges::stable_sort(contenders_, std::greater{}, &Contender::value);
    find_lower_bounds();
  }

  [[nodiscard]] Verdicts run() const {
    // How many trials stand above all other eigenvalues. A small number makes the gap narrow, and a
    // large one takes in poor trials, so each pair tries the least that includes it and the
    // largest.
    std::vector<Index> gaps;
    for (Index count = 1; count <= lows_.size(); ++count) {
      if (lows_(count - 1) > ceiling(count)) gaps.push_back(count);
    }
    const Index certain = gaps.empty() ? 0 : gaps.back();
    Vector highs = upper_bounds(certain);
    for (Index at = 0, wanted = std::min(certain, to_index(options_.count)); at < wanted;) {
      const Index count = *std::ranges::upper_bound(gaps, at);
      highs.head(count) = highs.head(count).cwiseMin(upper_bounds(count));
      at = count;
    }

    Verdicts verdicts{.noise_floor = ceiling(certain)};
    for (Index at = 0; at < lows_.size() && verdicts.pairs.size() < options_.count; ++at) {
      Eigenpair pair = at < certain ? ranked(at, highs(at)) : unranked(at);
      if (at < certain && pair.status == Status::unresolved) pair = unranked(at);
      if (at < certain && pair.rank == 0)
        verdicts.noise_floor = std::max(verdicts.noise_floor, highs(at));
      if (at < certain || pair.status != Status::unresolved)
        verdicts.pairs.push_back(std::move(pair));
    }
    return verdicts;
  }

 private:
  [[nodiscard]] const Contender& contender(Index at) const { return contenders_[to_size(at)]; }
  [[nodiscard]] const Reading& reading(Index at) const {
    return readings_.each[to_size(contender(at).trial)];
  }
  [[nodiscard]] double ceiling(Index at) const {
    return surroundings_.ceilings(std::min(at, surroundings_.ceilings.size() - 1));
  }
  [[nodiscard]] double coupling(Index i, Index j) const {
    return std::min({readings_.couplings(contender(i).trial, contender(j).trial), reading(i).across,
                     reading(j).across});
  }
  [[nodiscard]] double distance(Index i, Index j) const {
    return std::abs(contender(i).sign * contender(i).value -
                    contender(j).sign * contender(j).value);
  }

  /// How far a value stands out of the bulk.
  [[nodiscard]] double height(double sign, double value) const {
    return value - std::max(0.0, sign * surroundings_.centre);
  }

  /// λᵢ is at least the least Ritz value of the first i trials.
  void find_lower_bounds() {
    lows_.resize(std::ssize(contenders_));
    for (Index at = 0; at < lows_.size(); ++at) {
      const Vector couplings = Vector::NullaryExpr(at, [&](Index j) { return coupling(at, j); });
      const Vector gaps = Vector::NullaryExpr(at, [&](Index j) { return distance(at, j); });
      lows_(at) = contender(at).quotient.low - repulsion(couplings, gaps);
      if (at > 0) lows_(at) = std::min(lows_(at), lows_(at - 1));
    }
  }

  /// For the first `count` eigenvalues, if that many trials stand above the next ceiling.
  [[nodiscard]] Vector upper_bounds(Index count) const {
    const double rest = ceiling(count);
    Vector highs(count);
    for (Index at = 0; at < count; ++at) {
      const auto temple = [&](double h) { return h + reading(at).across / (h - rest); };
      const auto [low, high] = contender(at).quotient;
      // Two trials are also coupled through their residuals, by at most rᵢrⱼ / (λ - ρ).
      const Vector couplings = Vector::NullaryExpr(count, [&](Index j) {
        const double through =
            std::sqrt(reading(at).across) * std::sqrt(reading(j).across) / (low - rest);
        return j == at ? 0 : square(std::sqrt(coupling(at, j)) + through);
      });
      const Vector gaps = Vector::NullaryExpr(count, [&](Index j) { return distance(at, j); });
      highs(at) = std::max(temple(low), temple(high)) + repulsion(couplings, gaps);
    }
    std::ranges::sort(highs, std::greater{});
    for (Index at = 0; at < count; ++at) highs(at) = std::min(highs(at), ceiling(at));
    return highs;
  }

  /// The two ends may come from different sketches, whose noise can bring them together or make
  /// them cross. So the range is no narrower than the reading that its lower end rests on.
  [[nodiscard]] Interval from_low_to(Index at, double high) const {
    return Interval{lows_(at), high}.at_least(contender(at).quotient.width());
  }

  [[nodiscard]] Eigenpair ranked(Index at, double high) const {
    const Interval range = from_low_to(at, high);
    const double value = std::clamp(contender(at).value, range.low, range.high);
    Eigenpair pair = report(at, value, range.reach_from(value));
    if (pair.status != Status::unresolved) pair.rank = to_size(at) + 1;
    return pair;
  }

  [[nodiscard]] Eigenpair unranked(Index at) const {
    const Contender& own = contender(at);
    const double theta = std::abs(trials_.values(own.trial));
    // If what is missing moves the value by more than all trials differ, they lie in a continuum,
    // where it would also pick other vectors.
    const double spread = theta - sort_key(trials_.values(Eigen::last), options_.which);
    if (own.trial + 1 < trials_.values.size() && reading(at).likely_across > spread * theta)
      return {};

    const Reading& seen = reading(at);
    const double residual = std::sqrt(seen.across);
    const double shift = own.sign * own.value - trials_.values(own.trial);
    double error = std::min(std::hypot(seen.along.reach_from(0), residual) + std::abs(shift),
                            seen.along.reach_from(shift) + residual);
    error = std::min(error, from_low_to(at, ceiling(at)).reach_from(own.value));
    if (seen.lone_shift) {
      // The error allows for a missed neighbour too, as far as one that is reported can.
      const double cautious = std::min(seen.resonant_shift + std::abs(shift),
                                       widest_error * height(own.sign, own.value));
      error = std::min(error, std::max(seen.lone_shift->reach_from(shift), cautious));
    }
    return report(at, own.value, error);
  }

  [[nodiscard]] Eigenpair report(Index at, double value, double error) const {
    const Contender& own = contender(at);
    if (!(error <= widest_error * height(own.sign, value))) return {};
    return sparse_pair(Status::resolved, own.sign * value, error, trials_.keys,
                       trials_.vectors.col(own.trial), options_.listed());
  }

  const Trials& trials_;
  const Readings& readings_;
  const Surroundings& surroundings_;
  const PairOptions& options_;
  std::vector<Contender> contenders_;
  Vector lows_;
};

}  // namespace

Verdicts judge(const Trials& trials, const Readings& readings, const Surroundings& surroundings,
               const PairOptions& options) {
  return Judge{trials, readings, surroundings, options}.run();
}

}  // namespace weir
