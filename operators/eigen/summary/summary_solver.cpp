#include <algorithm>

#include <weir/operators/eigen/core/core_solver.hpp>
#include <weir/operators/eigen/sketch/scan_locator.hpp>
#include <weir/operators/eigen/sketch/sketch_solver.hpp>
#include <weir/operators/eigen/summary/summary_solver.hpp>

namespace weir {
namespace {

/// A declared row without entries is an eigenvector of eigenvalue zero.
void add_empty_rows(Pairs& pairs, const std::vector<std::uint64_t>& keys_with_entries,
                    const EigenState& state, const PairOptions& options) {
  const bool ranked = pairs.empty() || pairs.front().rank > 0;
  // Rows whose entries are lost in the rounding of the sketch pass for empty too.
  const double error =
      pairs.empty() ? 0 : std::ranges::min(pairs, {}, &Eigenpair::value_error).value_error;
  KeyIndex used;
  for (const std::uint64_t key : keys_with_entries) used.insert(key);
  for (std::uint64_t at = 0, added = 0; at < state.order && added < options.count; ++at) {
    const std::uint64_t key = Keys{state.options.seed}.key(state.first_id + at);
    if (used.find(key) != KeyIndex::absent) continue;
    pairs.push_back({.status = Status::resolved,
                     .value_error = error,
                     .captured = 1,
                     .ids = {key},
                     .weights = {1},
                     .weights_imag = std::vector<double>(state.complex ? 1 : 0)});
    ++added;
  }
  std::ranges::stable_sort(pairs, std::greater{}, [&](const Eigenpair& pair) {
    return sort_key(pair.value, options.which);
  });
  pairs.resize(std::min(pairs.size(), options.count));
  if (ranked) number_pairs(pairs);
}

SketchAnswer decode(SketchProblem problem, const BitTests* bits, const EigenState& state,
                    const PairOptions& options) {
  const Keys keys{state.options.seed};
  if (bits != nullptr) {
    problem.locate = [&](const MatrixIn& vectors) {
      std::vector<Candidate> found = bits->locate(vectors);
      // One misread bit of a key gives an id that is as good as random.
      std::erase_if(found, [&](const Candidate& candidate) {
        return keys.id(candidate.key) > state.largest_id;
      });
      return found;
    };
  }
  if (state.options.locator == Locator::scan) {
    problem.locate = [&, measurement = problem.sketch.measurement()](const MatrixIn& vectors) {
      return scan_support(measurement, keys, state.largest_id, vectors,
                          std::min(options.listed(), measurement.rows()));
    };
  }
  if (problem.locate) problem.candidates.clear();
  SketchAnswer answer = solve_sketch(std::move(problem), options);
  if (answer.all_rows) {
    add_empty_rows(answer.verdicts.pairs, *answer.all_rows, state, options);
  } else {
    answer.verdicts.pairs.resize(options.count);
  }
  return answer;
}

}  // namespace

SummaryAnswer solve_summary(const Summary& summary, const EigenState& state,
                            const PairOptions& options) {
  const double rows = summary.rows_with_entries();
  if (!summary.core) {
    SketchProblem problem{
        .sketch = summary.main,
        .check = &summary.check.value(),
        .candidates = summary.rows ? summary.rows->candidates() : std::vector<Candidate>{},
        .rows_with_entries = rows};
    return {decode(std::move(problem), summary.bits ? &*summary.bits : nullptr, state, options)
                .verdicts,
            "sketch"};
  }
  CoreAnswer core = solve_core(summary, options);
  if (!core.whole) {
    SummaryAnswer answer{core.trials.verdicts(options), "core"};
    answer.verdicts.pairs.resize(options.count);
    return answer;
  }
  std::optional<BitTests> bits;
  if (summary.bits) {
    bits = summary.bits->copy();
    bits->add(summary.core->kept());
  }
  SketchAnswer decoded = decode(
      {.sketch = *core.whole, .candidates = std::move(core.candidates), .rows_with_entries = rows},
      bits ? &*bits : nullptr, state, options);
  Verdicts of_core = core.trials.verdicts(options, decoded.ceilings);
  of_core.pairs.resize(options.count);
  if (decoded.all_rows || better_supported(decoded.verdicts, of_core))
    return {std::move(decoded.verdicts), "sketch"};
  return {std::move(of_core), "core"};
}

}  // namespace weir
