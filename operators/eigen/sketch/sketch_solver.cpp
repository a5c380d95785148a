#include <algorithm>
#include <limits>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/sketch/refit.hpp>
#include <weir/operators/eigen/sketch/ridge_decoder.hpp>
#include <weir/operators/eigen/sketch/sketch_solver.hpp>
#include <weir/operators/eigen/verdicts/brackets.hpp>
#include <weir/operators/eigen/verdicts/decoded.hpp>
#include <weir/operators/eigen/verdicts/judge.hpp>

namespace weir {
namespace {

// These decide how good the trial vectors are, and what they cost. The verdict on them holds
// whatever they are.
constexpr std::size_t candidates_per_row = 12;
constexpr double refit_tolerance = 1e-6;
constexpr Index refit_max_products = 200;
// Even without noise, part of an eigenvector lies outside the candidates.
constexpr double least_unexplained = 0.02;
constexpr double support_step = 5.0 / 6;
constexpr double hopeless_support = 4;
// Refitted vectors are not mixed with their neighbours, which is worth some width of the errors.
constexpr double refit_allowance = 2;

constexpr std::size_t lanczos_vectors_per_pair = 6;
constexpr std::size_t least_affordable_pairs = 6;

class SketchSolver {
 public:
  SketchSolver(SketchProblem problem, const PairOptions& options)
      : problem_{std::move(problem)},
        options_{options},
        sketch_{problem_.sketch},
        planes_{to_index(sketch_.matrix().planes())},
        norm_{sketch_.norm()},
        capacity_{std::min(SupportFit::capacity(sketch_.measurement()),
                           PackedHermitian::order_for(static_cast<double>(options.workspace) / 2,
                                                      sketch_.matrix().planes()))} {
    // Each pair takes a decoded vector and its share of Lanczos. Those that do not fit stay
    // unresolved.
    const std::size_t pair_bytes = (candidates_per_row + lanczos_vectors_per_pair) *
                                       sketch_.rows() * sketch_.matrix().planes() * sizeof(double) +
                                   std::min(options.listed(), candidates_per_row * sketch_.rows()) *
                                       bytes_per_listed_coordinate;
    const std::size_t affordable = options.workspace / 3 / pair_bytes;
    options_.count = std::min(options_.count, std::max(affordable, least_affordable_pairs));
  }

  [[nodiscard]] std::size_t count() const { return options_.count; }

  SketchAnswer run() {
    if (problem_.locate) locate();
    keep_heaviest();
    if (auto answer = try_all_rows()) return *std::move(answer);

    const std::vector<std::uint64_t> keys = heaviest(problem_.candidates.size());
    const DiagonalFit diagonal{sketch_.diagonal(), keys};
    const WholeSketch whole{sketch_, keys, diagonal, capacity_};
    const Leading leading =
        find_leading(whole.as_operator(), whole.norm(), wanted(), options_.which);
    const Brackets brackets = brackets_of(whole.as_operator(), sketch_.measurement(),
                                          leading.spectrum, whole.left_out(), options_.which);
    SketchAnswer answer{{.noise_floor = brackets.ceilings(0)}, brackets.ceilings};
    if (leading.significant == 0 || keys.empty()) return answer;

    const double trace = sketch_.diagonal().trace() + sketch_.matrix().trace();
    const double centre = trace / std::max(problem_.rows_with_entries, 1.0);
    const std::vector<std::uint64_t> support = choose_support(leading);
    const Decoded decoded = problem_.check != nullptr
                                ? confirm(keys, decode_each(leading), leading,
                                          whole.beside(*problem_.check), options_.which)
                                : fit_each(SupportFit{sketch_.measurement(), support}, leading);
    answer.verdicts = judge_decoded(decoded, leading.spectrum.values, brackets, centre, options_);
    if (!options_.refit) return answer;
    Verdicts refitted = refit(support, diagonal, {brackets.ceilings, centre});
    if (better_supported(refitted, answer.verdicts, refit_allowance))
      answer.verdicts = std::move(refitted);
    return answer;
  }

 private:
  [[nodiscard]] Index wanted() const { return to_index(options_.count + spare_pairs); }

  void locate() {
    // Locators need vectors that lie in the range of M_S to the last digits, so the bias stays in.
    const Leading leading =
        find_leading(sketch_.matrix().as_operator(), norm_, wanted(), options_.which);
    problem_.candidates = problem_.locate(leading.spectrum.vectors.leftCols(leading.significant));
  }

  void keep_heaviest() {
    std::size_t most = candidates_per_row * sketch_.rows();
    if (sketch_.diagonal().in_use())
      most =
          std::min(most, sketch_.diagonal().cells().size() / DiagonalSketch::cells_per_fitted_row);
    weir::keep_heaviest(problem_.candidates, most);
  }

  /// Succeeds if the candidates are all the rows that the matrix has.
  [[nodiscard]] std::optional<SketchAnswer> try_all_rows() const {
    const bool zero = sketch_.matrix().trace() == 0 && norm_ == 0 && sketch_.diagonal().norm() == 0;
    const bool fit = problem_.candidates.size() <= capacity_;
    if (!zero && !(options_.refit && fit)) return std::nullopt;
    const Refit refit{sketch_, heaviest(fit ? problem_.candidates.size() : 0)};
    std::optional<Pairs> pairs = refit.exhaustive_pairs(options_);
    if (!pairs) return std::nullopt;
    return SketchAnswer{.verdicts = {*std::move(pairs)}, .all_rows = refit.support()};
  }

  [[nodiscard]] std::vector<std::uint64_t> heaviest(std::size_t count) const {
    std::vector<std::uint64_t> keys(count);
    std::ranges::transform(std::span{problem_.candidates}.first(count), keys.begin(),
                           &Candidate::key);
    return keys;
  }

  [[nodiscard]] Matrix decode_each(const Leading& leading) const {
    const RidgeDecoder decoder{sketch_.measurement(), problem_.candidates};
    Matrix decoded(planes_ * std::ssize(problem_.candidates), leading.significant);
    parallel_for(to_size(leading.significant), [&](std::size_t task) {
      const auto at = to_index(task);
      decoded.col(at) = decoder.decode(leading.spectrum.vectors.col(at),
                                       leading.noise_share(at) + least_unexplained);
    });
    return decoded;
  }

  [[nodiscard]] Verdicts refit(std::vector<std::uint64_t> support, const DiagonalFit& diagonal,
                               const Surroundings& surroundings) const {
    const Refit refit{sketch_, std::move(support)};
    const Spectrum spectrum =
        refit.spectrum(diagonal.values(), {.count = wanted(),
                                           .which = options_.which,
                                           .tolerance = refit_tolerance,
                                           .max_products = refit_max_products});
    const Trials trials{refit.support(), spectrum.vectors, spectrum.values};
    std::optional<DiagonalApart> apart;
    if (sketch_.diagonal().in_use())
      apart = {diagonal.values().head(std::ssize(trials.keys)), diagonal.noise()};
    Readings readings =
        read_whole(problem_.check != nullptr ? *problem_.check : sketch_, std::move(apart), trials);
    // The sketch that was fitted cannot show the noise that the fit has taken in.
    if (problem_.check == nullptr) {
      for (Index at = 0; at < spectrum.values.size(); ++at)
        readings.each[to_size(at)].widen(refit.fitted_noise(spectrum.vectors.col(at)));
    }
    return judge(trials, readings, surroundings, options_);
  }

  /// As many of the heaviest candidates as fit the leading vectors with the least expected error.
  /// Picking them by how well each fits would let false ones hide a true one that is missing.
  [[nodiscard]] std::vector<std::uint64_t> choose_support(const Leading& leading) const {
    const auto rows = static_cast<double>(sketch_.rows());
    const Vector targets =
        leading.spectrum.vectors.leftCols(std::min(leading.significant, to_index(options_.count)))
            .reshaped();
    std::size_t best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t size = std::min(capacity_, problem_.candidates.size()); size > 0;
         size = static_cast<std::size_t>(static_cast<double>(size) * support_step)) {
      const SupportFit fit{sketch_.measurement(), heaviest(size)};
      size = to_size(fit.size());
      const double error = fit.residual(targets).squaredNorm() /
                           (rows - static_cast<double>(size)) * (rows + fit.amplification());
      if (error > hopeless_support * least) break;
      if (error < least) best = size;
      least = std::min(least, error);
    }
    return heaviest(best);
  }

  SketchProblem problem_;
  PairOptions options_;
  const LinearSketch& sketch_;
  Index planes_;
  double norm_;
  std::size_t capacity_;
};

}  // namespace

SketchAnswer solve_sketch(SketchProblem problem, const PairOptions& options) {
  SketchSolver solver{std::move(problem), options};
  SketchAnswer answer = solver.run();
  const Pairs& pairs = answer.verdicts.pairs;
  if (pairs.size() == solver.count() && solver.count() < options.count) {
    // The pairs that did not fit the memory are missing too.
    answer.all_rows.reset();
    answer.verdicts.noise_floor =
        std::max(answer.verdicts.noise_floor,
                 sort_key(pairs.back().value, options.which) + pairs.back().value_error);
  }
  return answer;
}

}  // namespace weir
