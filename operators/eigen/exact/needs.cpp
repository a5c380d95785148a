#include <algorithm>

#include <weir/operators/eigen/exact/exact_solver.hpp>
#include <weir/operators/eigen/exact/needs.hpp>
#include <weir/operators/eigen/sketch/support_fit.hpp>
#include <weir/operators/eigen/verdicts/estimate.hpp>
#include <weir/operators/store/sorter.hpp>

namespace weir {
namespace {

// An id, a number, and a slot of the table that finds it at a load of two thirds.
constexpr double numbering_bytes_per_row = 36;
// A name's id and length.
constexpr double bytes_beside_a_name = 12;
// Two 64-bit ids and a value.
constexpr double stored_bytes_per_kept_entry = 24;
// The sorter's buffers take an eighth of the memory, and indexes and stacks a little more.
constexpr double usable_share = 0.8;
// Blocks leave the end of each segment empty, and a store counts as full a segment early.
constexpr double store_margin = 1.15;
constexpr double store_slack = 2_MiB;
// A core gives names a quarter of its memory, and with their index they take four times their
// bytes.
constexpr double name_share_of_state = 1.0 / 16;

/// The bytes that the steps of an exact solve hold.
struct Steps {
  double store;
  double records;  // In the sorter.
  double tiles;
  double numbering;
  double vector;

  /// Sorting ends before the basis is made.
  [[nodiscard]] double peak(Index basis) const {
    return store + tiles + numbering + std::max(records, static_cast<double>(basis + 1) * vector);
  }
};

}  // namespace

ExactNeeds exact_needs(const EigenState& state, const Summary& summary, std::size_t count) {
  const Census census = summary.whole_census();
  const double rows = count_margin * census.rows.estimate();
  const double positions = count_margin * census.positions.estimate();
  const double planes = state.complex ? 2 : 1;
  const bool uniform = !state.listing.mixed && !state.complex;
  const double pieces = count_margin * state.listing.name_pieces.estimate();
  const double name_bytes =
      pieces * ListingSize::piece_bytes + std::min(pieces, rows) * bytes_beside_a_name;

  const double record = uniform ? sizeof(std::uint64_t) : planes * sizeof(KeyedValue);
  const double tile = planes * (sizeof(std::uint32_t) + sizeof(double));
  const auto entries = static_cast<double>(state.entries);
  const Steps by_store{store_margin * entries * state.listing.bytes_per_entry() + name_bytes,
                       entries * record, std::min(positions * tile, entries * record * 3 / 4),
                       rows * numbering_bytes_per_row, rows * planes * sizeof(double)};
  // Where positions repeat, a core that adds them up takes less than the store.
  Steps by_core = by_store;
  by_core.store = positions * planes * stored_bytes_per_kept_entry + name_bytes;
  by_core.records = positions * planes * sizeof(KeyedValue);

  const Index basis = least_basis(to_index(count));
  const auto fits = [&](const Steps& steps, std::size_t bytes) {
    return steps.peak(basis) + static_cast<double>(solver_overhead(basis, 1)) <=
           usable_share * static_cast<double>(bytes);
  };
  EigenOptions options = state.options;
  options.method = EigenMethod::automatic;
  const auto suffices = [&](const MemoryPlan& plan) {
    if (plan.budget <= state.plan.budget && state.options.method == options.method) return false;
    if (state.dense && EigenState::can_sum(plan, state.order, state.complex)) return true;
    if (by_store.store + store_slack <=
        static_cast<double>(EigenState::store_bytes_without_scratch(plan)))
      return fits(by_store, plan.working);
    const std::size_t core =
        plan.state -
        EigenShape::for_answers(options, plan.state, state.complex).bytes(state.complex);
    return positions * static_cast<double>(EntryTable::bytes_per_entry(state.complex)) <=
               static_cast<double>(core) &&
           name_bytes <= name_share_of_state * static_cast<double>(plan.state) &&
           fits(by_core, plan.workspace);
  };
  // A real dense array is multiplied straight from the store.
  const double beyond_memory = by_store.peak(generous_basis(to_index(count))) -
                               static_cast<double>(state.plan.workspace) / 2;
  const double scratch =
      state.dense && !state.complex ? by_store.store : std::max(by_store.store, beyond_memory);
  return {MemoryPlan::least_budget(suffices), static_cast<std::uint64_t>(scratch)};
}

std::size_t memory_to_recover(const EigenState& state, const Summary& summary) {
  if (state.options.locator != Locator::energy) return 0;
  const double rows = count_margin * summary.rows_with_entries();
  const auto suffices = [&](const MemoryPlan& plan) {
    const MemoryPlan own = plan.for_one_copy();
    const EigenShape shape = EigenShape::for_answers(state.options, own.state, state.complex);
    const std::size_t capacity = SupportFit::capacity(Measurement{shape.blocks, shape.width, 0});
    return plan.budget > state.plan.budget && rows <= static_cast<double>(capacity);
  };
  return MemoryPlan::least_budget(suffices);
}

}  // namespace weir
