#include <algorithm>

#include <weir/operators/eigen/core_solver.hpp>
#include <weir/operators/eigen/scan_locator.hpp>
#include <weir/operators/eigen/sketch_solver.hpp>
#include <weir/operators/eigen/summary_solver.hpp>

namespace weir {
namespace {

/// A declared row without entries is an eigenvector of eigenvalue zero.
void add_empty_rows(Pairs& pairs, const std::vector<std::uint64_t>& keys_with_entries,
                    const EigenState& state, const PairOptions& options) {
  KeyIndex used;
  for (const std::uint64_t key : keys_with_entries) used.insert(key);
  for (std::uint64_t at = 0, added = 0; at < state.order && added < options.count; ++at) {
    const std::uint64_t key = Keys{state.options.seed}.key(state.first_id + at);
    if (used.find(key) != KeyIndex::absent) continue;
    pairs.push_back({.status = Status::resolved,
                     .captured = 1,
                     .ids = {key},
                     .weights = {1},
                     .weights_imag = std::vector<double>(state.complex ? 1 : 0)});
    ++added;
  }
  rank_pairs(pairs, options);
}

SummaryAnswer decode(SketchProblem problem, const BitTests* bits, const EigenState& state,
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
                          std::min(options.sparsity, measurement.rows()));
    };
  }
  if (problem.locate) problem.candidates.clear();
  SketchAnswer answer = solve_sketch(std::move(problem), options);
  if (answer.all_rows) add_empty_rows(answer.pairs, *answer.all_rows, state, options);
  return {std::move(answer.pairs), "sketch", answer.noise_floor};
}

}  // namespace

SummaryAnswer solve_summary(const Summary& summary, const EigenState& state,
                            const PairOptions& options) {
  if (!summary.core) {
    return decode({summary.main, summary.check ? &*summary.check : nullptr,
                   summary.rows ? summary.rows->candidates() : std::vector<Candidate>{}},
                  summary.bits ? &*summary.bits : nullptr, state, options);
  }
  CoreAnswer core = solve_core(summary, options);
  SummaryAnswer answer{std::move(core.pairs), "core", core.noise_floor};
  answer.pairs.resize(options.count);
  if (!core.whole) return answer;
  std::optional<BitTests> bits;
  if (summary.bits) {
    bits = summary.bits->copy();
    bits->add(summary.core->kept());
  }
  SummaryAnswer decoded = decode({.sketch = *core.whole, .candidates = std::move(core.candidates)},
                                 bits ? &*bits : nullptr, state, options);
  return better_supported(decoded.pairs, answer.pairs) ? decoded : answer;
}

}  // namespace weir
