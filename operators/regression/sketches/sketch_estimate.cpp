#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <weir/engine/parallel.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {
namespace {

// Single precision is tried above this many products, on columns whose squares are in its range.
constexpr double least_products_for_single = 1e10;
constexpr double least_single_square = 1e-20;
constexpr double largest_single_square = 1e30;
// The conditioning that each precision can be refined from, and the accuracy to refine to.
constexpr double single_conditioning = 1e-3;
constexpr double double_conditioning = 1e-7;
constexpr double refined_accuracy = 1e-8;

using Stack = SketchPlan::Stack;

struct Solved {
  Factor factor;
  Solution solution;
  double total_squares;
  double rows;
};

class Estimator {
 public:
  Estimator(const RegressionState& state, const SketchBank& bank, const Model& model, Fit& fit)
      : bank_{bank},
        options_{state.options},
        model_{model},
        fit_{fit},
        rows_{static_cast<double>(state.rows) - state.faded_rows} {
    for (std::size_t sketch = 0; sketch < bank.count(); ++sketch) {
      if (bank.seen(sketch) > 0) used_.push_back(sketch);
    }
  }

  Estimate run() {
    const std::size_t each = bank_.sizes().rows;
    const std::size_t available =
        options_.method == RegressionMethod::stacked ? each * used_.size() : each;
    if (available < to_size(model_.size()) + 2) {
      throw InputError{fmt::format(
          "a sketch of {} rows cannot fit {} coefficients; raise `sketch_rows` to {} or more",
          available, model_.size(), 4 * model_.size())};
    }
    Solved whole = solve(used_, model_);
    rank_ = static_cast<double>(whole.factor.rank());
    // A sketch of M rows leaves (M - d) / M of the least loss, and inflates an inverse as much.
    const double effective = bank_.dealt() ? std::max(effective_rows(), rank_ + 2) : whole.rows;
    const double least_loss = whole.solution.rss * effective / (effective - rank_);
    estimate_ = {.factor = std::move(whole.factor),
                 .solution = std::move(whole.solution),
                 .total_squares = whole.total_squares,
                 .residual_freedom = rows_ - rank_,
                 .test_freedom = std::min(rows_, effective) - rank_,
                 .noise_variance = rows_ > rank_ ? least_loss / (rows_ - rank_) : undefined};
    estimate_.variances = unit_variances(estimate_.factor, model_) * estimate_.noise_variance *
                          (effective - rank_ - 1) / effective;
    estimate_.spare_sketch_rows = effective - rank_;
    fit_.partitions = options_.method == RegressionMethod::multilevel ? 0 : used_.size();
    fit_.sketch_rows = each;

    bool done = false;
    if (options_.method == RegressionMethod::multilevel) {
      done = combine_levels();
    } else if (options_.method != RegressionMethod::stacked) {
      done = average();
    }
    if (!done) {
      if (std::exchange(fit_.method, RegressionMethod::stacked) != RegressionMethod::stacked) {
        fit_.note =
            "some sketch lacks a column that the whole data has, so the sketches are stacked "
            "instead of averaged";
      }
      inflate(1 / (effective - rank_ - 1));
    }
    estimate_.solution.rss = least_loss + (rows_ > rank_ ? fit_.predicted_excess_loss : 0);
    return std::move(estimate_);
  }

 private:
  /// Unequal partitions make less of their sketch rows.
  [[nodiscard]] double effective_rows() const {
    double squares = 0;
    for (const std::size_t sketch : used_) squares += square(bank_.seen(sketch));
    return static_cast<double>(bank_.sizes().rows) * square(rows_) / squares;
  }

  /// For a sketch that adds `share` times the least loss, for each coefficient, to the loss.
  void inflate(double share) {
    fit_.predicted_excess_loss = estimate_.noise_variance * (rows_ - rank_) * rank_ * share;
    estimate_.variances *= 1 + (rows_ - rank_) * share;
  }

  [[nodiscard]] Solved solve(const Stack& stack, const Model& model) const {
    double rows = 0;
    for (const std::size_t sketch : stack) rows += static_cast<double>(bank_.plan().rows[sketch]);
    const auto weight = [&](std::size_t sketch) {
      return bank_.dealt() ? 1 : static_cast<double>(bank_.plan().rows[sketch]) / rows;
    };
    const SlotProducts products = [&](std::span<const DoubleDouble> weights) {
      const Vector combination = Vector::NullaryExpr(
          std::ssize(weights), [&](Index slot) { return weights[to_size(slot)].value(); });
      Matrix sums = Matrix::Zero(combination.size(), std::ssize(stack));
      parallel_for(stack.size(), [&](std::size_t at) {
        const auto sketch = bank_.view(stack[at]);
        for (Index column = 0; column < sketch.cols(); ++column) {
          const double* const row = sketch.col(column).data();
          axpy(weights.size(), weight(stack[at]) * dot(weights.size(), row, combination.data()),
               row, sums.col(to_index(at)).data());
        }
      });
      const Vector total = sums.rowwise().sum();
      return std::vector<DoubleDouble>(total.begin(), total.end());
    };
    const bool large = rows * square(static_cast<double>(model.size())) > least_products_for_single;
    for (Precision precision = large ? Precision::single : Precision::plain;;
         precision = static_cast<Precision>(static_cast<int>(precision) + 1)) {
      Gram gram{model.design.slots.size()};
      for (const std::size_t sketch : stack)
        gram.add_rows(bank_.view(sketch), precision, weight(sketch));
      if (precision == Precision::single && !fits_single(gram)) continue;
      const bool extended = precision == Precision::extended;
      auto factor = extended ? Factor::of(gram, model)
                             : Factor::if_well_conditioned(gram, model,
                                                           precision == Precision::single
                                                               ? single_conditioning
                                                               : double_conditioning);
      if (!factor) continue;
      Solution solution = solve_refined(
          *factor, model, gram, extended ? products_from(gram) : products, refined_accuracy);
      return {*std::move(factor), std::move(solution), total_squares(gram, model), rows};
    }
  }

  static bool fits_single(const Gram& gram) {
    for (std::size_t slot = 0; slot < gram.size(); ++slot) {
      if (!(gram.at(slot, slot).high > least_single_square &&
            gram.at(slot, slot).high < largest_single_square))
        return false;
    }
    return true;
  }

  /// The partitioned and averaged methods. Returns false if a sketch has lost rank.
  bool average() {
    const auto count = static_cast<double>(used_.size());
    const auto rows = static_cast<double>(bank_.sizes().rows);
    const double unbias = (rows - rank_ - 1) / rows;
    Vector sum = Vector::Zero(model_.size());
    Vector variances = Vector::Zero(estimate_.factor.rank());
    double divergence = 0;
    double excess = -rank_;
    for (const std::size_t sketch : used_) {
      Model part = model_;
      if (bank_.dealt()) part.ridge *= bank_.seen(sketch) / rows_;
      Solved solved = solve({sketch}, part);
      if (solved.factor.kept != estimate_.factor.kept) return false;
      sum += solved.solution.beta;
      if (!bank_.dealt()) continue;
      const double inflation = 1 + (bank_.seen(sketch) - rank_) / (rows - rank_ - 1);
      variances += unit_variances(solved.factor, part) * unbias * inflation / square(count);
      // tr(G Gⱼ⁻¹) = ‖R Rⱼ⁻¹‖². The partition's own term is exactly d, and needs no correction.
      Matrix ratio(variances.size(), variances.size());
      multiply_transposed(estimate_.factor.r, inverse_upper(solved.factor.r).transpose(), ratio);
      const double trace = ((ratio.squaredNorm() - rank_) * unbias + rank_) / square(count);
      divergence += trace;
      excess += trace * inflation;
    }
    estimate_.solution.beta = sum / count;
    if (!bank_.dealt()) {
      inflate(1 / (count * (rows - rank_ - 1)));
      return true;
    }
    fit_.divergence = divergence;
    fit_.predicted_excess_loss = estimate_.noise_variance * excess;
    estimate_.variances = estimate_.noise_variance * variances;
    return true;
  }

  /// One sample's term of the telescoping sum, and the part of it that is symmetric in its halves.
  struct Term {
    Vector whole;
    Vector symmetric;
  };

  /// Nothing if a sketch has lost rank.
  [[nodiscard]] std::optional<Term> term(const SketchPlan::Sample& sample) const {
    bool sound = true;
    const auto beta = [&](const Stack& stack) {
      Solved solved = solve(stack, model_);
      sound &= solved.factor.kept == estimate_.factor.kept;
      return Vector{solved.solution.beta(estimate_.factor.kept)};
    };
    const Vector fine = beta(sample.whole());
    Term result{fine, fine};
    if (!sample.second.empty()) {
      const Vector first = beta(sample.first);
      result.symmetric -= (first + beta(sample.second)) / 2;
      result.whole = options_.antithetic ? result.symmetric : Vector{fine - first};
    }
    return sound ? std::optional{result} : std::nullopt;
  }

  /// The variance of each reported coefficient over the columns of `terms`, and then that of the
  /// fitted values.
  [[nodiscard]] Vector spread_of(Matrix terms) const {
    terms.colwise() -= Vector{terms.rowwise().mean()};
    Matrix fitted(terms.rows(), terms.cols());
    multiply_transposed(estimate_.factor.r, terms.transpose(), fitted);
    to_reported(terms, estimate_.factor, model_);
    Vector spread(terms.rows() + 1);
    spread << terms.rowwise().squaredNorm(), fitted.squaredNorm();
    return spread / static_cast<double>(terms.cols() - 1);
  }

  /// The share of level 0's sketches that the samples of a level are built from.
  [[nodiscard]] double reused_share(std::span<const SketchPlan::Sample> samples) const {
    const std::size_t coarsest = bank_.plan().levels.front().size();
    std::ptrdiff_t reused = 0;
    for (const SketchPlan::Sample& sample : samples)
      reused += std::ranges::count_if(sample.whole(),
                                      [&](std::size_t sketch) { return sketch < coarsest; });
    return static_cast<double>(reused) / static_cast<double>(coarsest);
  }

  // A correction takes error out of the coarse solutions that it reuses. With Vₗ the variance of a
  // term, Aₗ that of its symmetric part and sₗ the share reused, the sum has the variance
  // V₀ / N₀ + Σ (Vₗ - 2 sₗ Aₗ) / Nₗ.
  bool combine_levels() {
    const Factor& factor = estimate_.factor;
    const Index rank = factor.rank();
    Vector sum = Vector::Zero(rank);
    Vector spread = Vector::Zero(rank + 1);
    std::vector<Level> levels;
    for (const auto& samples : bank_.plan().levels) {
      Matrix terms(rank, samples.size());
      Matrix symmetric(rank, samples.size());
      for (Index at = 0; at < terms.cols(); ++at) {
        const auto found = term(samples[to_size(at)]);
        if (!found) return false;
        terms.col(at) = found->whole;
        symmetric.col(at) = found->symmetric;
      }
      const auto count = static_cast<double>(samples.size());
      sum += terms.rowwise().mean();
      const Vector own = spread_of(terms);
      spread += own / count;
      if (!levels.empty()) spread -= 2 * reused_share(samples) * spread_of(symmetric) / count;
      const std::size_t rows = bank_.sizes().rows << levels.size();
      const double solves = levels.empty() ? 1 : (options_.antithetic ? 2 : 1.5);
      levels.push_back(
          {rows, samples.size(), own(rank), solves * static_cast<double>(rows) * square(rank_)});
    }
    // No combination does better than one solve on all the sketches.
    const std::vector<std::size_t>& kept = bank_.plan().rows;
    const double least_share =
        (rows_ - rank_) / static_cast<double>(std::reduce(kept.begin(), kept.end()));
    const Vector variances =
        estimate_.variances + spread.head(rank).cwiseMax(least_share * estimate_.variances);
    const double excess = std::max(spread(rank), least_share * rank_ * estimate_.noise_variance);
    double spent = 0;
    double roots = 0;
    for (const Level& level : levels) {
      spent += level.cost * static_cast<double>(level.samples);
      roots += std::sqrt(level.variance * level.cost);
    }
    for (Level& level : levels)
      level.optimal_samples = spent * std::sqrt(level.variance / level.cost) / roots;
    estimate_.solution.beta(factor.kept) = sum;
    estimate_.variances = variances;
    fit_.predicted_excess_loss = excess;
    fit_.levels = std::move(levels);
    return true;
  }

  const SketchBank& bank_;
  const RegressionOptions& options_;
  const Model& model_;
  Fit& fit_;
  double rows_;
  double rank_ = 0;
  Stack used_;
  Estimate estimate_;
};

}  // namespace

Estimate estimate_from_sketches(const RegressionState& state, const SketchBank& bank,
                                const Model& model, Fit& fit) {
  return Estimator{state, bank, model, fit}.run();
}

}  // namespace weir
