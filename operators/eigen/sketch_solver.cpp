#include <algorithm>
#include <limits>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/refit.hpp>
#include <weir/operators/eigen/ridge_decoder.hpp>
#include <weir/operators/eigen/sketch_solver.hpp>

namespace weir {
namespace {

constexpr std::size_t candidates_per_row = 12;
// The least share of its eigenvalue that a vector must show in the independent sketch.
constexpr double least_confirmed = 0.6;

class SketchSolver {
 public:
  SketchSolver(SketchProblem problem, const PairOptions& options)
      : problem_{std::move(problem)},
        options_{options},
        sketch_{problem_.sketch},
        rows_{static_cast<double>(sketch_.rows())},
        planes_{to_index(sketch_.matrix().planes())},
        bias_{sketch_.bias()},
        norm_{sketch_.matrix().norm(bias_)},
        floor_{noise_floor(norm_, sketch_.rows())},
        capacity_{std::min(SupportFit::capacity(sketch_.measurement()),
                           PackedHermitian::order_for(static_cast<double>(options.workspace) / 3,
                                                      sketch_.matrix().planes()))} {
    // Each pair takes a decoded vector and its share of Lanczos. Those that do not fit stay
    // unresolved.
    const std::size_t pair_bytes =
        (candidates_per_row + 6) * sketch_.rows() * sketch_.matrix().planes() * sizeof(double) +
        std::min(options.sparsity, candidates_per_row * sketch_.rows()) *
            bytes_per_listed_coordinate;
    const std::size_t affordable = std::max<std::size_t>(options.workspace / 2 / pair_bytes, 6);
    options_.count = std::min(options_.count, affordable);
  }

  [[nodiscard]] std::size_t count() const { return options_.count; }

  SketchAnswer run() {
    if (auto answer = try_candidates()) return *std::move(answer);
    find_leading_vectors();
    if (problem_.locate && significant_ > 0) {
      problem_.candidates = problem_.locate(spectrum_.vectors.leftCols(significant_));
      if (auto answer = try_candidates()) return *std::move(answer);
    }
    SketchAnswer answer{.noise_floor = floor_};
    for (const double value : spectrum_.values)
      answer.pairs.push_back({.value = remove_inflation(value, floor_)});
    const bool decodable = significant_ > 0 && !problem_.candidates.empty();
    if (decodable && problem_.check != nullptr) decode_each(answer.pairs);
    rank_pairs(answer.pairs, options_);
    if (!decodable || !options_.refit) return answer;
    SketchAnswer refitted = answer_of(Refit{sketch_, choose_support()});
    return better_supported(refitted.pairs, answer.pairs) ? refitted : answer;
  }

 private:
  /// Succeeds if the heaviest candidates are all the rows that the matrix has.
  std::optional<SketchAnswer> try_candidates() {
    std::vector<Candidate>& candidates = problem_.candidates;
    const auto last = candidates.begin() +
                      to_index(std::min(candidates.size(), candidates_per_row * sketch_.rows()));
    std::ranges::partial_sort(candidates, last, std::greater{},
                              [](const Candidate& c) { return std::pair{c.weight, c.key}; });
    candidates.erase(last, candidates.end());
    if (norm_ == 0 && candidates.size() > capacity_) candidates.clear();
    if ((!options_.refit && norm_ > 0) || candidates.size() > capacity_) return std::nullopt;
    const Refit refit{sketch_, heaviest(candidates.size())};
    return refit.exhaustive() ? std::optional{answer_of(refit)} : std::nullopt;
  }

  [[nodiscard]] SketchAnswer answer_of(const Refit& refit) const {
    return {refit.pairs(options_), refit.noise_floor(),
            refit.exhaustive() ? std::optional{refit.support()} : std::nullopt};
  }

  void find_leading_vectors() {
    // Locators need vectors that lie in the range of M_S to the last digits.
    const double bias = problem_.locate ? 0 : bias_;
    const Hermitian centred{to_index(sketch_.rows()), planes_, [&](const VectorIn& x, VectorOut y) {
                              y = sketch_.matrix().times(x) - bias * x;
                            }};
    spectrum_ = extreme_eigenpairs(centred, {.count = to_index(options_.count + spare_pairs),
                                             .which = options_.which,
                                             .tolerance = 5e-3,
                                             .patience = 80,
                                             .find_repeats = false});
    spectrum_.values.array() -= bias_ - bias;
    // Each eigenvalue stands against the noise of the smaller ones.
    double energy = square(norm_);
    floors_.resize(spectrum_.values.size());
    for (Index at = 0; at < spectrum_.values.size(); ++at) {
      const double value = spectrum_.values(at);
      energy = std::max(0.0, energy - square(value));
      floors_(at) = 2 * std::sqrt(energy / rows_);
      if (at == significant_ &&
          merit(value, options_.which) > std::max(1.1 * floors_(at), 1e-7 * norm_))
        ++significant_;
    }
  }

  /// The share of the energy of the sketch's eigenvector that is not M u.
  [[nodiscard]] double noise_share(Index at) const {
    return square(floors_(at) / 2 / remove_inflation(spectrum_.values(at), floors_(at)));
  }

  void decode_each(Pairs& pairs) const {
    const RidgeDecoder decoder{sketch_.measurement(), problem_.candidates};
    Matrix vectors(planes_ * std::ssize(decoder.keys()), significant_);
    parallel_for(to_size(significant_), [&](std::size_t task) {
      const auto at = to_index(task);
      vectors.col(at) = decoder.decode(spectrum_.vectors.col(at), noise_share(at) + 0.02);
    });
    for (Index at = 0; at < significant_; ++at)
      pairs[to_size(at)] = judge(at, decoder.keys(), vectors);
  }

  [[nodiscard]] std::vector<std::uint64_t> heaviest(std::size_t count) const {
    std::vector<std::uint64_t> keys(count);
    std::ranges::transform(std::span{problem_.candidates}.first(count), keys.begin(),
                           &Candidate::key);
    return keys;
  }

  /// As many of the heaviest candidates as fit the leading vectors with the least expected error.
  /// Picking them by how well each fits would let false ones hide a true one that is missing, and
  /// with it the residual that the verdict rests on.
  [[nodiscard]] std::vector<std::uint64_t> choose_support() const {
    const Vector leading =
        spectrum_.vectors.leftCols(std::min(significant_, to_index(options_.count))).reshaped();
    const Vector noise = random_vector(4 * to_index(sketch_.rows()), Random{0});
    std::size_t best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t size = std::min(capacity_, problem_.candidates.size()); size > 0;
         size = size * 5 / 6) {
      const SupportFit fit{sketch_.measurement(), heaviest(size)};
      size = to_size(fit.size());
      const double error = fit.residual(leading).squaredNorm() /
                           (rows_ - static_cast<double>(size)) *
                           (rows_ + fit.fit(noise).squaredNorm() / 4);
      if (error > 4 * least) break;
      if (error < least) best = size;
      least = std::min(least, error);
    }
    return heaviest(best);
  }

  [[nodiscard]] Eigenpair judge(Index at, std::span<const std::uint64_t> keys,
                                const Matrix& vectors) const {
    const double seen = spectrum_.values(at);
    const double value = remove_inflation(seen, floors_(at));
    // ‖M u‖² differs from 1, and every other eigenvalue leaks in through ⟨M u, M v⟩.
    double leak = 0;
    double overlap = 0;
    const Vector x = vectors.col(at).normalized();
    for (Index other = 0; other < spectrum_.values.size(); ++other) {
      if (other == at) continue;
      const double rival = spectrum_.values(other);
      const double coupling = std::sqrt(std::abs(rival * seen) / rows_);
      leak += std::min(coupling, square(coupling) / std::abs(rival - seen));
      if (other < significant_ && std::abs(rival - seen) > 0.1 * std::abs(seen))
        overlap += square(x.dot(vectors.col(other).normalized()));
    }
    const double error =
        2.8 * std::sqrt(2 * square(value) + square(floors_(at))) / std::sqrt(rows_) + leak +
        std::abs(seen - value) / 2;

    const LinearSketch& check = *problem_.check;
    const Vector y = check.measure(keys, x).normalized();
    const double confirmed = (y.dot(check.matrix().times(y)) - check.bias()) / value;
    const double doubt =
        std::sqrt(2.0) * norm_ / static_cast<double>(check.rows()) / std::abs(value);
    const bool resolved = confirmed - doubt >= least_confirmed && confirmed < 1.3 &&
                          overlap < 0.1 && error <= widest_error * std::abs(value);
    return sparse_pair(resolved ? Status::resolved : Status::unresolved, value, error, keys, x,
                       options_.sparsity);
  }

  SketchProblem problem_;
  PairOptions options_;
  const LinearSketch& sketch_;
  double rows_;
  Index planes_;
  double bias_;
  double norm_;
  double floor_;
  std::size_t capacity_;
  Spectrum spectrum_;
  Vector floors_;
  Index significant_ = 0;
};

}  // namespace

SketchAnswer solve_sketch(SketchProblem problem, const PairOptions& options) {
  SketchSolver solver{std::move(problem), options};
  SketchAnswer answer = solver.run();
  if (answer.pairs.size() == solver.count() && solver.count() < options.count)
    answer.all_rows.reset();
  if (!answer.all_rows) answer.pairs.resize(options.count);
  return answer;
}

std::size_t memory_for_floor(const MemoryPlan& plan, double floor, double value) {
  // The floor falls with the fourth root of the memory.
  const double shortfall = std::max(1.2, 3 * floor / std::max(std::abs(value), 1e-3 * floor));
  return plan.budget_for(&MemoryPlan::state, static_cast<double>(plan.state) *
                                                 (floor > 0 ? square(square(shortfall)) : 2));
}

}  // namespace weir
