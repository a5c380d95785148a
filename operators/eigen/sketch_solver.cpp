#include <algorithm>
#include <numeric>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/refit.hpp>
#include <weir/operators/eigen/ridge_decoder.hpp>
#include <weir/operators/eigen/sketch_solver.hpp>

namespace weir {
namespace {

constexpr Index spare_pairs = 4;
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
                                                      sketch_.matrix().planes()))} {}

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
    if (significant_ > 0 && !problem_.candidates.empty()) decode(answer);
    rank_pairs(answer.pairs, options_);
    return answer;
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
    std::vector<std::uint64_t> support(candidates.size());
    std::ranges::transform(candidates, support.begin(), &Candidate::key);
    const Refit refit{sketch_, std::move(support)};
    return refit.exhaustive() ? std::optional{answer_of(refit)} : std::nullopt;
  }

  [[nodiscard]] SketchAnswer answer_of(const Refit& refit) const {
    return {refit.pairs(options_), refit.noise_floor(),
            refit.exhaustive() ? std::optional{refit.support()} : std::nullopt};
  }

  void find_leading_vectors() {
    // Locators need vectors that lie in the range of M_S to the last digits.
    const double bias = problem_.locate ? 0 : bias_;
    const Hermitian centred{to_index(sketch_.rows()), planes_, [&](const VectorIn& x) {
                              return Vector{sketch_.matrix().times(x) - bias * x};
                            }};
    spectrum_ = extreme_eigenpairs(centred, {.count = to_index(options_.count) + spare_pairs,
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

  void decode(SketchAnswer& answer) const {
    const RidgeDecoder decoder{sketch_.measurement(), problem_.candidates};
    const Index size = std::ssize(decoder.keys());
    Matrix vectors(planes_ * size, significant_);
    parallel_for(to_size(significant_), [&](std::size_t task) {
      const auto at = to_index(task);
      vectors.col(at) = decoder.decode(spectrum_.vectors.col(at), noise_share(at) + 0.02);
    });
    for (Index at = 0; problem_.check != nullptr && at < significant_; ++at)
      answer.pairs[to_size(at)] = judge(at, decoder.keys(), vectors);
    rank_pairs(answer.pairs, options_);
    if (!options_.refit) return;

    // The refit takes the coordinates that stand out of the noise in some vector.
    Vector strength = Vector::Zero(size);
    for (Index at = 0; at < significant_; ++at) {
      strength = strength.cwiseMax(by_plane(vectors.col(at), size).rowwise().squaredNorm() * rows_ /
                                   (noise_share(at) + 1e-6));
    }
    std::vector<Index> order(to_size(size));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](Index at) { return strength(at); });
    std::vector<std::uint64_t> support;
    for (const Index at : order) {
      if (strength(at) > 0.25 && support.size() < capacity_ * 2 / 3)
        support.push_back(decoder.keys()[to_size(at)]);
    }
    SketchAnswer refitted = answer_of(Refit{sketch_, std::move(support)});
    if (better_supported(refitted.pairs, answer.pairs)) answer = std::move(refitted);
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
        2.2 * std::sqrt(2 * square(value) + square(floors_(at))) / std::sqrt(rows_) + leak +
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
  const PairOptions& options_;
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
  return SketchSolver{std::move(problem), options}.run();
}

std::size_t memory_for_floor(const MemoryPlan& plan, double floor, double value) {
  // The floor falls with the fourth root of the memory.
  const double shortfall = std::max(1.2, 3 * floor / std::max(std::abs(value), 1e-3 * floor));
  return plan.budget_for(&MemoryPlan::state, static_cast<double>(plan.state) *
                                                 (floor > 0 ? square(square(shortfall)) : 2));
}

}  // namespace weir
