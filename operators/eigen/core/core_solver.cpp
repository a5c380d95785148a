#include <algorithm>

#include <weir/operators/eigen/core/core_solver.hpp>
#include <weir/operators/eigen/verdicts/brackets.hpp>
#include <weir/operators/eigen/verdicts/lacking_mass.hpp>

namespace weir {
namespace {

// These four decide how much work is done. An answer's errors hold whatever they are.
constexpr double core_tolerance = 1e-3;
constexpr Index core_max_products = 150;
// The few heaviest rows are enough if other kept entries would take this share of a vector's
// energy.
constexpr double negligible_outer_share = 1e-4;
// Decoding the whole sketch seldom gives a smaller relative error than this.
constexpr double sharp_error = 0.03;

// The image, the probe and the temporaries of a reading.
constexpr std::size_t sketch_vectors_per_pair = 6;
// Parts of the workspace: listed coordinates are counted beyond a 16th, names get half at most,
// and what lies beside the vectors a third.
constexpr std::size_t list_divisor = 16;
constexpr std::size_t name_divisor = 2;
constexpr std::size_t beside_divisor = 3;
constexpr std::size_t few_rows_bytes = 8_MiB;
constexpr std::size_t few_rows_bytes_per_pair = 200_KiB;

void add_entries(LinearSketch& sketch, const HalfEntries& kept, const CoreMatrix& matrix,
                 bool held) {
  HalfEntryList block{!kept.imaginary.empty()};
  for (std::size_t at = 0; at < kept.size(); ++at) {
    if (matrix.holds(at) == held) block.push(kept.entries[at], kept.imaginary_at(at));
    if (block.size() < most_block_entries && at + 1 < kept.size()) continue;
    sketch.add(block.view());
    block.resize(0);
  }
}

/// For A = K + E, where `spectrum` is that of K, and `lacking` the sketch of E.
CoreTrials examine(const Summary& summary, const CoreMatrix& matrix, Spectrum spectrum,
                   const Vector& outer_residuals, const LinearSketch& lacking,
                   const PairOptions& options) {
  const Trials trials{matrix.rows().keys(), spectrum.vectors, spectrum.values};
  const DiagonalFit diagonal{lacking.diagonal(), {}};
  Readings readings =
      read_remainder(lacking, {diagonal.read(trials.keys), diagonal.noise()}, trials);
  const LackingMass masses{*summary.core, matrix, summary.rows_with_entries()};
  masses.refine(readings, trials, outer_residuals);

  // By Weyl, λᵢ(A) ≤ λᵢ(K) + λ₁(E).
  const double lift =
      std::min(masses.largest(), ceiling_of(lacking, diagonal.noise(), options.which));
  const Index count = spectrum.values.size();
  const bool all_of_k = to_size(count) == matrix.rows().size();
  Vector ceilings = Vector::Constant(all_of_k ? count + 1 : count, lift);
  for (Index at = 0; at < count; ++at) {
    const double residual = spectrum.residuals(at);
    ceilings(at) += std::max(0.0, sort_key(spectrum.values(at), options.which) + residual);
    readings.each[to_size(at)].widen(residual);
  }
  return {matrix.rows().keys(),
          std::move(spectrum),
          std::move(readings),
          {std::move(ceilings), matrix.mean_diagonal()},
          options.count};
}

bool is_settled(const Eigenpair& pair) {
  return pair.rank > 0 && pair.value_error <= sharp_error * std::abs(pair.value);
}

/// Solves on as many of the kept entries as fit `bytes`. A `first_try` gives nothing unless more
/// of them could hardly improve on it.
std::optional<CoreAnswer> solve_part(const Summary& summary, const RowRanking& ranking,
                                     std::size_t bytes, bool first_try,
                                     const PairOptions& options) {
  const HeavyCore& core = *summary.core;
  const Index count = to_index(options.count + spare_pairs);
  // Long lists of coordinates take as much for each row as several more vectors would.
  const bool long_lists =
      options.listed() > bytes / list_divisor / bytes_per_listed_coordinate / options.count;
  const std::size_t vectors =
      to_size(lanczos_vectors(count)) +
      (long_lists ? options.count * bytes_per_listed_coordinate / sizeof(double) : 0);
  const CoreMatrix matrix =
      CoreMatrix::of_heavy_rows(core.kept(), ranking, {bytes, vectors, summary.complex});
  Spectrum spectrum = extreme_eigenpairs(matrix.as_operator(), {.count = count,
                                                                .which = options.which,
                                                                .tolerance = core_tolerance,
                                                                .rough = spare_pairs,
                                                                .max_products = core_max_products});
  const Vector outer = matrix.outer_residuals(core.kept(), spectrum.vectors);
  if (first_try) {
    for (Index at = 0; at < std::min(outer.size(), to_index(options.count)); ++at) {
      if (outer(at) > negligible_outer_share * square(spectrum.values(at))) return std::nullopt;
    }
  }

  LinearSketch sketch = summary.main.copy();
  add_entries(sketch, core.kept(), matrix, false);
  CoreAnswer answer{examine(summary, matrix, std::move(spectrum), outer, sketch, options)};
  const Pairs pairs = answer.trials.verdicts(options).pairs;
  if (pairs.size() == options.count && std::ranges::all_of(pairs, is_settled)) return answer;
  if (first_try) return std::nullopt;

  add_entries(sketch, core.kept(), matrix, true);
  answer.whole = std::move(sketch);
  const double background = core.masses().background();
  for (const std::uint64_t key : matrix.rows().keys()) {
    answer.candidates.push_back(
        {key, std::max(0.0, core.masses().cell(key).all.value() - background)});
  }
  return answer;
}

}  // namespace

Verdicts CoreTrials::verdicts(PairOptions options, const Vector& ceilings) const {
  options.count = count;
  Surroundings known = surroundings;
  if (ceilings.size() > 0) {
    for (Index at = 0; at < known.ceilings.size(); ++at)
      known.ceilings(at) =
          std::min(known.ceilings(at), ceilings(std::min(at, ceilings.size() - 1)));
  }
  return judge({keys, spectrum.vectors, spectrum.values}, readings, known, options);
}

std::size_t workspace_for_few_rows(const Summary& summary, const PairOptions& options) {
  return CoreMatrix::bytes_for_places(summary.core->kept().size()) + few_rows_bytes +
         options.count * few_rows_bytes_per_pair;
}

CoreAnswer solve_core(const Summary& summary, const PairOptions& wanted) {
  const HeavyCore& core = *summary.core;
  std::size_t bytes =
      wanted.workspace - std::min(wanted.workspace / name_divisor, core.names().bytes());
  // What the pairs take beside their vectors. Those that do not fit stay unresolved.
  PairOptions options = wanted;
  const auto bytes_beside = [&] {
    return projection_bytes(usual_basis(to_index(options.count + spare_pairs))) +
           options.count *
               (2 * CoreMatrix::outer_buckets + sketch_vectors_per_pair * summary.main.rows()) *
               sizeof(double);
  };
  while (options.count > 1 && bytes_beside() > bytes / beside_divisor) --options.count;
  bytes -= std::min(bytes / beside_divisor, bytes_beside());

  // The heaviest few rows often hold the answer.
  const RowRanking ranking{core};
  const std::size_t few_bytes = workspace_for_few_rows(summary, options);
  if (bytes > 2 * few_bytes) {
    if (auto answer = solve_part(summary, ranking, few_bytes, true, options))
      return *std::move(answer);
  }
  return solve_part(summary, ranking, bytes, false, options).value();
}

}  // namespace weir
