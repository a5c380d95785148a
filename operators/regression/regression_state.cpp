#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/regression/regression_state.hpp>

namespace weir {
namespace {

void check(const RegressionOptions& options) {
  const auto require = [](bool sound, const char* rule) {
    if (!sound) throw OptionError{rule};
  };
  require(options.cluster.empty() || options.method == RegressionMethod::exact,
          "cluster-robust errors need the exact method");
  require(options.partitions <= 65536, "there can be 65536 partitions at most");
  require(options.sketch_rows <= (1U << 30U), "a sketch can have 2^30 rows at most");
  require(options.sketch_nonzeros >= 1 && options.sketch_nonzeros <= 64,
          "the sketch nonzeros must be from 1 to 64");
  require(options.levels <= 16, "the levels must be from 0 to 16");
  require(options.samples != 1 && options.samples <= 65536, "the samples must be from 2 to 65536");
}

}  // namespace

RegressionState::RegressionState(RegressionOptions chosen)
    : options{std::move(chosen)},
      plan{options.memory},
      encoder{design, options, [this] { fit_design(); }} {
  check(options);
}

Gram RegressionState::gram() const {
  ExactSums total = sums;
  total.add(panel, design);
  return std::move(total.gram);
}

// A snapshot copies the clusters.
std::size_t RegressionState::cluster_bytes() const {
  return options.cluster.empty() ? 0 : 2 * clusters.bytes(design.slots.size());
}

void RegressionState::fit_design() {
  const std::size_t slots = design.slots.size();
  const bool exact = options.method == RegressionMethod::exact;
  if (!exact && !bank) bank.emplace(options, choose_sizes(options, design));
  const std::size_t held = bank ? bank->bytes_for(slots) : cluster_bytes();
  if (held + solver_bytes(slots) > plan.working) {
    plan.require(held + solver_bytes(slots),
                 fmt::format("a fit of {} columns{}", slots - 2,
                             clusters.grams().empty()
                                 ? ""
                                 : fmt::format(" with {} clusters", clusters.grams().size())));
  }
  if (bank) bank->widen(slots);
  if (to_size(panel.values.rows()) == design.dense) return;
  if (exact) sums.add(panel, design);
  // BLAS wants many rows at once, and a sketch wants them still in the cache.
  const auto rows_in = [&](std::size_t bytes) {
    return to_index(bytes / sizeof(double) / design.dense);
  };
  panel.reshape(design.dense, design.factors(),
                exact ? std::clamp<Index>(rows_in(2_MiB), 512, 4096)
                      : std::clamp<Index>(rows_in(256_KiB), 8, 4096));
}

void RegressionState::drain(std::uint32_t input) {
  if (bank) {
    bank->add(panel, rows - to_size(panel.rows), input);
  } else {
    sums.add(panel, design);
  }
  panel.rows = 0;
}

}  // namespace weir
