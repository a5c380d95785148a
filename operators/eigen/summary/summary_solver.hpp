#pragma once

#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {

struct SummaryAnswer {
  Verdicts verdicts;
  std::string method;  ///< "core" or "sketch".
};

/// The better supported of the answers that the core and the sketch give. `state` supplies the
/// options, and what the inputs declared.
SummaryAnswer solve_summary(const Summary& summary, const EigenState& state,
                            const PairOptions& options);

}  // namespace weir
