#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/eigen/intake/eigen_intake.hpp>
#include <weir/operators/eigen/intake/two_sides.hpp>
#include <weir/operators/eigen/sketch/scan_locator.hpp>
#include <weir/operators/migration.hpp>

namespace weir {
namespace {

constexpr std::size_t cells_per_part = 1_MiB / sizeof(double);

/// The snapshot of a state like this one that has no entries.
Snapshot blank_snapshot(const EigenState& state) {
  Snapshot snapshot{.kind = EigenSketch::kind};
  const std::uint64_t planes = state.complex ? 2 : 1;
  snapshot.facts = {{"planes", state.started ? planes : 0},
                    {"entries", std::uint64_t{0}},
                    {"subtracted entries", std::uint64_t{0}},
                    {"dense", std::uint64_t{state.dense}},
                    {"first id", state.first_id},
                    {"order", state.order},
                    {"largest id", state.largest_id}};
  save_options(state.options, snapshot);
  state.parts.save_without_entries(snapshot);
  ListingSize{}.save(snapshot);
  return snapshot;
}

/// Returns whether there were names.
bool merge_blocks(EigenState& state, const Snapshot& other) {
  bool named = false;
  EntryStore::each_saved_block(other, [&](const Block& block) {
    Snapshot::expect(state.complex || block.header().imaginary == ValueForm::absent, "store");
    named |= block.has_names();
    if (state.summary) {
      state.summary->add(block, state.rule());
      return;
    }
    state.require_room();
    state.add_to_store(block);
    state.make_room();
  });
  return named;
}

void merge_store(EigenState& state, const Snapshot& other) {
  Snapshot::expect(state.options.method != EigenMethod::sketch, "store");
  if (state.store) state.keep_proposer(nullptr);
  bool named = false;
  if (state.options.method == EigenMethod::exact) {
    // It has no sketch to fall back on, so it may run out of room half way.
    const bool summable = other.fact("edge lists") == 0 && other.fact("order") > 0 &&
                          (state.order == 0 || other.fact("order") <= state.order);
    if (!summable) state.dense_sum.reset();
    state.store.value().all_or_nothing([&] { named = merge_blocks(state, other); });
  } else {
    named = merge_blocks(state, other);
  }
  if (!named) return;
  const auto each_block = [&](const EntryStore::Visit& visit) {
    EntryStore::each_saved_block(other, [&](const Block& block) { visit(block, 0); });
  };
  if (state.summary) {
    state.summary->name_rows(each_block, state.dilated);
    return;
  }
  each_block([&](const Block& block, std::uint64_t) {
    if (block.has_names()) {
      for (std::size_t at = 0; at < block.header().count; ++at)
        state.known_names.add(block.named_id(at));
    }
  });
}

void merge_summary(EigenState& state, const Snapshot& other, double factor) {
  Snapshot::expect(state.options.method != EigenMethod::exact, "store");
  if (!state.summary) state.give_up_store(EigenShape::load(other, state.options));
  state.summary->merge(other, factor);
  if (state.scratch_failure.empty())
    state.scratch_failure = other.fact<std::string>("scratch failure");
}

/// Throws, before anything has changed, if the two cannot be added up.
void require_mergeable(const EigenState& state, const Snapshot& other) {
  // Stores add up whatever their budgets, and summaries if their shapes agree.
  require_same_options(EigenSketch::kind, state.options, other);
  if (other.fact("planes") == 0) return;
  // Real entries are complex ones too, but a real sketch has tables of other sizes.
  const bool other_complex = other.fact("planes") == 2;
  const bool real_is_sketched =
      other_complex ? state.summary != nullptr : !EntryStore::saved_in(other);
  if (state.started && state.complex != other_complex && real_is_sketched) {
    throw InputError{
        "one state is complex and the other a sketch of real data; read that data with `resume` "
        "on the complex state"};
  }
  Snapshot::expect(other.fact("planes") == 2 || !state.options.times_i, "planes");
  Snapshot::expect(
      other.fact("largest id") <= largest_scanned_id || state.options.locator != Locator::scan,
      "largest id");
  if (state.summary && !EntryStore::saved_in(other) &&
      state.summary->shape != EigenShape::load(other, state.options)) {
    throw InputError{
        fmt::format("the states were sketched in different memory, or by releases that share it "
                    "out differently: {} sketch rows against {}",
                    state.summary->main.rows(), other.fact("sketch rows"))};
  }
}

}  // namespace

EigenSketch::EigenSketch(const EigenOptions& options)
    : state_{std::make_unique<EigenState>(options)} {}
EigenSketch::EigenSketch(std::unique_ptr<EigenState> state) : state_{std::move(state)} {}
EigenSketch::EigenSketch(EigenSketch&&) noexcept = default;
EigenSketch& EigenSketch::operator=(EigenSketch&&) noexcept = default;
EigenSketch::~EigenSketch() = default;

const EigenOptions& EigenSketch::options() const { return state_->options; }

std::size_t EigenSketch::memory() const {
  const std::size_t tables = state_->plan.state;
  return options().method == EigenMethod::sketch ? tables + 2 * EigenShape::row_name_bytes(tables)
                                                 : tables;
}

void EigenSketch::prepare(const Batch& batch, std::any& work) const {
  auto& prepared = work_of<PreparedEntries>(work);
  prepared.two_sided.clear();
  if (batch.schema->layout != Layout::entries)
    throw InputError{"eigenpairs need the entries of a matrix, not rows"};
  if (options().bipartite.value_or(batch.schema->bipartite) && !state_->dilated)
    separate_sides(batch, prepared.two_sided);
  prepare_entries(*state_, prepared.entries_of(batch), prepared);
}

void EigenSketch::admit(const Batch& batch, std::any& work) {
  admit_entries(*state_, work_of<PreparedEntries>(work).entries_of(batch).schema);
}

void EigenSketch::apply(const Batch& batch, std::any& work) {
  auto& prepared = work_of<PreparedEntries>(work);
  apply_entries(*state_, prepared.entries_of(batch), prepared);
}

void EigenSketch::add_names(const Block& names) {
  if (state_->store) state_->add_to_store(names);
}

Demand EigenSketch::demand() const {
  return {.records = Records::entries,
          .bipartite = state_->parts.bipartite() ? true : options().bipartite};
}

void EigenSketch::fade(double factor) {
  EigenState& state = *state_;
  state.parts.scale(factor);
  if (state.dense_sum) {
    state.dense_sum->scale(factor);
  } else if (state.store) {
    state.store->scale(factor);
  }
  if (state.proposer) state.proposer->scale(factor);
  if (state.summary) state.summary->scale(factor);
}

Snapshot EigenSketch::snapshot() const {
  const EigenState& state = *state_;
  Snapshot snapshot = blank_snapshot(state);
  if (!state.started) return snapshot;
  snapshot.facts["entries"] = state.entries;
  state.listing.save(snapshot);
  snapshot.facts["subtracted entries"] = state.subtracted;
  state.parts.save(snapshot);
  if (state.store) {
    state.store->save(snapshot);
  } else {
    state.summary->save(snapshot);
    snapshot.facts["scratch failure"] = state.scratch_failure;
  }
  return snapshot;
}

void EigenSketch::each_part(const std::function<void(const Snapshot&)>& take) const {
  const EigenState& state = *state_;
  if (state.started && state.store) {
    EntryStore::each_saved_part(snapshot(), blank_snapshot(state), take);
    return;
  }
  // The sketch may take most of the budget, so it follows the rest, a stretch at a time.
  Snapshot rest = snapshot();
  if (!state.started) {
    take(rest);
    return;
  }
  const std::span<const double> cells = rest.array("sketch");
  rest.arrays["sketch"] = {};
  take(rest);
  for (std::size_t first = 0; first < cells.size(); first += cells_per_part) {
    Snapshot part = blank_snapshot(state);
    part.facts["first cell"] = std::uint64_t{first};
    part.view("sketch", cells.subspan(first, std::min(cells_per_part, cells.size() - first)));
    take(part);
  }
}

EigenSketch EigenSketch::restore(const Snapshot& snapshot, const ScratchOptions& scratch) {
  auto options = load_options<EigenOptions>(snapshot);
  options.scratch = scratch;
  EigenSketch sketch{options};
  sketch.merge(snapshot);
  return sketch;
}

std::uint64_t stored_bytes(const Snapshot& snapshot) {
  return snapshot.facts.contains("store bytes") ? snapshot.fact("store bytes") : 0;
}

bool needs_scratch(const Snapshot& snapshot, std::size_t memory) {
  const MemoryPlan plan{memory};
  if (stored_bytes(snapshot) <= EigenState::store_bytes_without_scratch(plan)) return false;
  return snapshot.fact("dense") == 0 ||
         !EigenState::can_sum(plan, snapshot.fact("order"), snapshot.fact("planes") == 2);
}

void EigenSketch::merge_sums(const Snapshot& other) { combine(migrate(other), 1); }

void EigenSketch::subtract(const Snapshot& other) {
  if (options().method != EigenMethod::sketch || options().locator == Locator::energy) {
    throw InputError{
        "only fully linear states can be subtracted: `method=sketch` with `locator=bits` or "
        "`locator=scan`"};
  }
  combine(migrate(other), -1);
  for (const auto& pending : other.pending) {
    Batch negated = *pending;
    for (Entry& entry : negated.entries) entry.value = -entry.value;
    update(negated);
    state_->entries -= negated.entries.size();
    state_->subtracted += negated.entries.size();
  }
}

void EigenSketch::combine(const Snapshot& other, double factor) {
  EigenState& state = *state_;
  if (other.facts.contains("first cell")) {
    Snapshot::expect(state.summary != nullptr, "first cell");
    state.summary->main.add_cells(other.fact("first cell"), other.array("sketch"), factor);
    return;
  }
  require_mergeable(state, other);
  if (other.fact("planes") == 0) return;
  require_same_numbering(state, other.fact("first id"), other.fact("order"));
  state.parts.require_mergeable(other);
  const ListingSize listing = ListingSize::load(other);

  // The entries go first, since nothing else can fail for want of room.
  if (other.fact("planes") == 2) state.make_complex();
  if (EntryStore::saved_in(other)) {
    if (other.fact("dense") != 0 && state.entries == 0)
      state.expect_dense(other.fact("first id"), other.fact("order"));
    merge_store(state, other);
  } else {
    merge_summary(state, other, factor);
  }
  state.started = true;
  declare_ids(state, other.fact("first id"), other.fact("order"));
  state.parts.merge(other, factor);
  state.listing.add(listing);
  state.entries += other.fact(factor > 0 ? "entries" : "subtracted entries");
  state.subtracted += other.fact(factor > 0 ? "subtracted entries" : "entries");
  state.largest_id = std::max(state.largest_id, other.fact("largest id"));
}

}  // namespace weir
