#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/rows/moments.hpp>

namespace weir {

RegressionState::RegressionState(RegressionOptions chosen)
    : options{std::move(chosen)}, plan{options.memory} {
  check_options(options);
  if (is_exact()) scratch = Scratch::open(options.scratch);
}

Gram RegressionState::gram() const {
  ExactSums total = sums;
  total.add(panel, design);
  return std::move(total.gram);
}

// A snapshot copies the clusters.
std::size_t RegressionState::cluster_bytes(std::size_t more_clusters) const {
  return options.cluster.empty() ? 0 : 2 * clusters.bytes(design.slots.size(), more_clusters);
}

void RegressionState::require_room(std::size_t more_clusters) const {
  const std::size_t slots = design.slots.size();
  if (slots > Moments<DoubleDouble>::most_slots)
    throw BudgetError{fmt::format("a fit can have {} columns at most, and this one has {}",
                                  Moments<DoubleDouble>::most_slots - 2, slots - 2)};
  const std::size_t bytes =
      (bank ? bank->bytes_for(slots) : cluster_bytes(more_clusters)) + solver_bytes(slots);
  if (bytes <= plan.working) return;
  const std::size_t groups = clusters.grams().size() + more_clusters;
  plan.require(bytes, fmt::format("a fit of {} columns{}", slots - 2,
                                  groups == 0 ? "" : fmt::format(" with {} clusters", groups)));
}

void RegressionState::drop_unused_slots() {
  const std::optional<std::size_t> slots = std::exchange(slots_before_batch, std::nullopt);
  if (!slots || *slots == design.slots.size()) return;
  design.truncate(*slots);
  binding.set(nullptr);
  fit_design();
}

void RegressionState::start_over() {
  design = {};
  binding.set(nullptr);
  panel = {};
  sums = ExactSums{};
  clusters = {};
  bank.reset();
  dropped_rows += std::exchange(rows, 0);
  faded_rows = 0;
}

void RegressionState::fit_design() {
  const std::size_t slots = design.slots.size();
  const bool exact = options.method == RegressionMethod::exact;
  if (!exact && !bank) bank.emplace(options, choose_sizes(options, design));
  require_room();
  if (bank) bank->widen(slots);
  if (to_size(panel.values.rows()) == design.dense) return;
  if (exact && panel.rows > 0) sums.add(panel, design);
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
