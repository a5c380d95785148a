#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/rows/moments.hpp>

namespace weir {
namespace {

// The buffers of a store, whatever it holds.
constexpr std::size_t least_store_bytes = 4_MiB;

RegressionOptions checked(RegressionOptions options) {
  check_options(options);
  return options;
}

}  // namespace

RegressionState::RegressionState(RegressionOptions chosen)
    : options{checked(std::move(chosen))}, spec{options}, plan{options.memory} {
  if (spec.frame) options.formula = spec.frame->formula().text;
  if (needs_whole_rows()) scratch = Scratch::open(options.scratch);
  if (spec.effects > 0 || spec.robust || options.refine) {
    plan.require(2 * options.fits_in_budget * least_store_bytes + solver_bytes(0),
                 fmt::format("keeping the rows of {} fits", options.fits_in_budget));
  }
  begin_keeping();
}

void RegressionState::begin_keeping() {
  kept.reset();
  keeps_rows = false;
  if (!spec.needs_rows.empty()) keep_rows();
  if (!spec.has_summed_effect()) return;
  group_means.emplace(own_bytes() / 2);
  kept.emplace(own_bytes() / 2, scratch, "an effect with this many groups");
}

void RegressionState::keep_rows() {
  if (!kept) {
    kept.emplace(own_bytes() / 2, scratch,
                 spec.needs_rows.empty() ? "a fit with this many clusters" : spec.needs_rows);
  }
  keeps_rows = true;
}

KeptLayout RegressionState::kept_layout() const {
  if (group_means) return GroupMeans::layout;
  return {std::ssize(spec.groupings), to_index(design.factors())};
}

std::size_t RegressionState::resident_bytes() const {
  const std::size_t slots = design.slots.size();
  return (bank ? bank->bytes_for(slots) : Gram::bytes_for(slots) + cluster_bytes()) +
         (waiting ? waiting->store.entries().resident_bytes() : 0) +
         (wide ? wide->store.entries().resident_bytes() : 0) +
         (kept ? kept->store().resident_bytes() : 0) + (group_means ? group_means->bytes() : 0);
}

Workspace RegressionState::workspace(const FitOptions& solving) const {
  const std::size_t others =
      (options.fits_in_budget - 1) * std::max(own_bytes(), least_store_bytes);
  const std::size_t left = plan.working - std::min(plan.working, resident_bytes() + others);
  const std::size_t all = solving.workspace > 0 ? std::min(solving.workspace, left) : left;
  const std::size_t dense = solver_bytes(design.slots.size()) - solver_bytes(0);
  Workspace own{all - std::min(all, dense), scratch};
  own.proceed = solving.proceed;
  return own;
}

// A larger budget keeps more of the state in memory, so only the share beside the state is sure.
void RegressionState::require_workspace(const Workspace& workspace, std::size_t bytes,
                                        std::string_view what) const {
  if (bytes <= workspace.free()) return;
  const auto needed = static_cast<double>(bytes + solver_bytes(design.slots.size()));
  throw BudgetError{fmt::format(
      "{} needs {}, more than a memory budget of {} leaves; use `memory={}`", what,
      format_bytes(bytes), format_bytes(plan.budget),
      format_bytes(std::max(plan.budget_for(&MemoryPlan::workspace, needed), 2 * plan.budget)))};
}

Gram RegressionState::gram() const {
  ExactSums total = sums;
  total.add(panel, design);
  return std::move(total.gram);
}

std::size_t RegressionState::cluster_bytes(std::size_t more_clusters) const {
  return clusters.bytes(keeps_rows ? clusters.slots() : design.slots.size(), more_clusters);
}

// Work on kept rows takes twice as much again as the dense algebra, beside the store.
std::size_t RegressionState::bytes_for(std::size_t slots, std::size_t more_clusters) const {
  const std::size_t dense = solver_bytes(slots) - solver_bytes(0);
  return options.fits_in_budget * (bank ? bank->bytes_for(slots) : cluster_bytes(more_clusters)) +
         (options.fits_in_budget - 1) * Gram::bytes_for(slots) +
         (kept ? 3 * dense : solver_bytes(slots));
}

std::size_t RegressionState::budget_for(std::size_t slots) const {
  return plan.budget_for(kept ? &MemoryPlan::workspace : &MemoryPlan::working,
                         static_cast<double>(bytes_for(slots)));
}

void RegressionState::require_room(std::size_t more_clusters) const {
  const std::size_t slots = design.slots.size();
  if (slots > Moments<DoubleDouble>::most_slots)
    throw BudgetError{fmt::format("a fit can have {} columns at most, and this one has {}",
                                  Moments<DoubleDouble>::most_slots - 2, slots - 2)};
  const std::size_t bytes = bytes_for(slots, more_clusters);
  // The sums of clusters are part of the state.
  const std::size_t room = kept ? plan.workspace + cluster_bytes() : plan.working;
  if (bytes <= room) return;
  const std::size_t groups = clusters.grams().size() + more_clusters;
  if (groups > 0 && !scratch) {
    throw BudgetError{fmt::format(
        "the sums of {} clusters have filled a memory budget of {}; with `scratch`, there can be "
        "any number",
        groups, format_bytes(plan.budget))};
  }
  throw BudgetError{fmt::format(
      "a fit of {} columns needs {}, more than a memory budget of {} leaves; use `memory={}`",
      slots - 2, format_bytes(bytes), format_bytes(plan.budget), format_bytes(budget_for(slots)))};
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
  begin_keeping();
  dropped_rows += std::exchange(rows, 0);
  faded_rows = 0;
}

void RegressionState::fit_design() {
  const std::size_t slots = design.slots.size();
  const bool exact = options.method == RegressionMethod::exact;
  if (!exact && !bank) bank.emplace(options, choose_sizes(options, design, spec.intercept));
  require_room();
  if (bank) bank->widen(slots);
  if (to_size(panel.values.rows()) == design.dense || spec.effects > 0) return;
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
