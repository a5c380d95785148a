#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/migration.hpp>
#include <weir/operators/regression/intake/regression_intake.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

namespace weir {

namespace {

/// A fresh sketch takes over the other's columns, which must be those that it was asked for.
void require_asked_for(const RegressionOptions& own, const Design& design, const Snapshot& other) {
  if (!own.target.empty() && lowercase(own.target) != lowercase(design.slots[Design::target].name))
    throw InputError{"the states differ in target"};
  if (!own.features.empty() && own.features != load_options<RegressionOptions>(other).features)
    throw InputError{"the states differ in features"};
}

void require_same_sizes(RegressionState& state, const Snapshot& other) {
  const SketchSizes sizes{other.fact("partitions"), other.fact("sketch rows")};
  Snapshot::expect(sizes.partitions - 1 < 65536 && sizes.rows - 1 < other.array("sketches").size(),
                   "sketch rows");
  if (!state.bank) state.bank.emplace(state.options, sizes);
  if (state.bank->sizes() == sizes) return;
  throw InputError{fmt::format(
      "the states differ in partitions or sketch rows: {} x {} against {} x {}",
      state.bank->sizes().partitions, state.bank->sizes().rows, sizes.partitions, sizes.rows)};
}

/// Loose entries of one input belong to the same rows, whose ones must count once. Returns how many
/// such rows both states have.
std::uint64_t merge_matrices(RegressionState& state, const Snapshot& other) {
  std::uint64_t all_shared = 0;
  for (const MatrixInputs::Input& saved : other.array<MatrixInputs::Input>("matrix inputs")) {
    MatrixInputs::Input& input = state.matrices.find(saved.identity, saved.declared_rows);
    Snapshot::expect(saved.rows <= saved.declared_rows, "matrix inputs");
    const std::uint64_t shared = std::min(input.rows, saved.rows);
    input.rows = std::max(input.rows, saved.rows);
    if (!state.bank || state.design.kind != Design::Kind::entries) continue;
    state.bank->add_ones(saved.identity, 0, shared, -1);
    all_shared += shared;
  }
  state.matrices.listed_targets += other.fact("listed targets");
  return all_shared;
}

/// The pool has room for batches as they are read, but a formula may make far more of them.
void require_room_for_frames(const RegressionState& state, const Batch& batch, const Batch& frame) {
  const MemoryPlan& plan = state.plan;
  const std::size_t bytes = frame.values.size() * sizeof(double) * state.options.fits_in_budget;
  const std::size_t usual = plan.chunk * MemoryPlan::expansion;
  if (bytes <= usual || frame.values.size() <= batch.table().size()) return;
  constexpr std::size_t batches_in_flight = 8;
  plan.require(
      batches_in_flight * (bytes - usual) + state.resident_bytes(),
      fmt::format("a formula of {} terms", state.spec.frame.value().formula().terms.size()));
}

}  // namespace

RegressionSketch::RegressionSketch(RegressionOptions options)
    : state_{std::make_unique<RegressionState>(std::move(options))} {}
RegressionSketch::RegressionSketch(RegressionSketch&&) noexcept = default;
RegressionSketch& RegressionSketch::operator=(RegressionSketch&&) noexcept = default;
RegressionSketch::~RegressionSketch() = default;

const RegressionOptions& RegressionSketch::options() const { return state_->options; }

std::size_t RegressionSketch::memory() const { return state_->resident_bytes(); }

Demand RegressionSketch::demand() const {
  const RegressionOptions& options = state_->options;
  const ModelSpec& spec = state_->spec;
  Demand demand = spec.frame ? spec.frame->demand() : Demand{};
  demand.known_columns = state_->design.columns();
  if (spec.frame) return demand;
  demand.records = state_->needs_whole_rows() ? Records::rows : Records::rows_or_entries;
  demand.split_rows = true;
  const std::string target =
      demand.known_columns.empty() ? options.target : demand.known_columns.back().name;
  std::vector<std::string> numbers = options.features;
  for (const std::string& name : {target, options.weights}) {
    if (!name.empty()) numbers.push_back(name);
  }
  demand.ids = spec.group_columns();
  std::erase_if(demand.ids, [&](const std::string& name) {
    return std::ranges::count(numbers, lowercase(name), lowercase) > 0;
  });
  if (options.features.empty()) return demand;
  demand.columns = numbers;
  demand.columns.insert(demand.columns.end(), demand.ids.begin(), demand.ids.end());
  demand.last_column = target.empty();
  return demand;
}

void RegressionSketch::prepare(const Batch& batch, std::any& work) const {
  auto& prepared = work_of<PreparedRows>(work);
  prepared.blocks.reset();
  if (const auto& frame = state_->spec.frame) {
    prepared.shape = frame->apply(batch, prepared.frame);
    prepare_rows(*state_, prepared.frame, prepared);
  } else if (state_->is_wide || declares_too_many(*state_, *batch.schema)) {
    encode_wide(batch, prepared.blocks.emplace());
  } else if (may_wait(*state_, batch)) {
    SampleStore::encode(batch, nullptr, prepared.blocks.emplace());
  } else if (!state_->needs_whole_rows() || has_whole_rows(batch)) {
    prepare_rows(*state_, batch, prepared);
  }
}

void RegressionSketch::admit(const Batch& batch, std::any& work) {
  RegressionState& state = *state_;
  auto& prepared = work_of<PreparedRows>(work);
  if (state.spec.frame) {
    require_room_for_frames(state, batch, prepared.frame);
    admit_rows(state, prepared.frame, prepared);
    return;
  }
  if (!state.wide && !declares_too_many(state, *batch.schema)) {
    if (admit_waiting(state, batch)) return;
    if (std::exchange(prepared.blocks, std::nullopt)) prepare_rows(state, batch, prepared);
    try {
      admit_rows(state, batch, prepared);
      return;
    } catch (const BudgetError&) {
      if (!batch.schema->labelled || !may_be_wide(state)) throw;
    }
  }
  if (!prepared.blocks) encode_wide(batch, prepared.blocks.emplace());
  admit_wide(state, batch);
}

void RegressionSketch::apply(const Batch& batch, std::any& work) {
  auto& prepared = work_of<PreparedRows>(work);
  if (!prepared.blocks) {
    apply_rows(*state_, state_->spec.frame ? prepared.frame : batch, prepared);
  } else if (state_->wide) {
    add_wide(*state_, batch, *prepared.blocks);
  } else {
    add_waiting(*state_, batch, *prepared.blocks);
  }
}

void RegressionSketch::sum_waiting_rows() { sum_waiting(*state_); }

void RegressionSketch::fade(double factor) {
  RegressionState& state = *state_;
  if (state.design.kind == Design::Kind::entries)
    throw OptionError{"entries in no order cannot fade, as a row has no one time"};
  if (state.spec.effects > 0 || state.wide)
    throw OptionError{"a fit with absorbed effects, or too wide for a Gram matrix, cannot fade"};
  if (state.waiting) stop_waiting(state);
  if (state.kept) state.kept->scale(factor);
  state.drain(0);
  state.sums.scale(factor);
  state.clusters.scale(factor);
  if (state.bank) state.bank->scale(factor);
  state.faded_rows += (1 - factor) * (static_cast<double>(state.rows) - state.faded_rows);
}

Snapshot RegressionSketch::snapshot() const {
  const RegressionState& state = *state_;
  Snapshot snapshot{.kind = kind};
  snapshot.facts = {{"rows", state.rows},
                    {"dropped rows", state.dropped_rows},
                    {"faded rows", state.faded_rows},
                    {"entries", state.entries}};
  save_options(state.options, snapshot);
  state.matrices.save(snapshot);
  state.design.save(snapshot);
  save_waiting(state, snapshot);
  if (state.wide) state.wide->save(snapshot);
  if (state.kept) {
    Buffer<std::byte> groups;
    if (state.group_means)
      state.group_means->each_slab([&](const MatrixIn& rows) { encode_table(rows, groups); });
    state.kept->save(snapshot, groups);
  }
  if (state.bank) {
    state.bank->save(snapshot);
  } else {
    const auto gram = std::make_shared<const Gram>(state.gram());
    snapshot.arrays["gram"] = {std::as_bytes(gram->cells()), gram};
    state.clusters.save(snapshot);
  }
  return snapshot;
}

RegressionSketch RegressionSketch::restore(const Snapshot& snapshot,
                                           const ScratchOptions& scratch) {
  auto options = load_options<RegressionOptions>(migrate_options(snapshot));
  options.scratch = scratch;
  RegressionSketch sketch{options};
  sketch.merge(snapshot);
  return sketch;
}

void RegressionSketch::merge_sums(const Snapshot& saved) {
  RegressionState& state = *state_;
  require_same_options(kind, state.options, migrate_options(saved));
  Snapshot other = migrate(saved);
  const std::optional<Snapshot> kept = KeptRows::take_from(other);
  const Design other_design = Design::load(other);
  if (other_design.kind == Design::Kind::empty) return;
  if (state.design.kind == Design::Kind::empty)
    require_asked_for(state.options, other_design, other);
  if (state.options.method != RegressionMethod::exact) require_same_sizes(state, other);
  if (!state.options.add_entries)
    state.options.add_entries = load_options<RegressionOptions>(other).add_entries;

  // The design changes only once it is known to fit.
  Design joined = state.design;
  const Design::Translation translation = joined.absorb(other_design);
  std::swap(state.design, joined);
  try {
    state.fit_design();
    merge_waiting(state, other);
    merge_wide(state, other);
    if (kept) {
      if (!state.kept) state.keep_rows();
      state.kept->merge(*kept, state.kept_layout(), translation);
    }
  } catch (const Error&) {
    state.design = std::move(joined);
    throw;
  }
  state.binding.set(nullptr);
  state.guessed = false;
  if (state.bank) {
    state.bank->merge(other, translation);
  } else {
    state.sums.gram.add(
        other.array<DoubleDouble>("gram",
                                  Gram::bytes_for(translation.slots.size()) / sizeof(DoubleDouble)),
        translation);
    state.clusters.merge(other, translation);
  }
  state.rows += other.fact("rows") - merge_matrices(state, other);
  state.dropped_rows += other.fact("dropped rows");
  state.faded_rows += other.fact<double>("faded rows");
  state.entries += other.fact("entries");
}

}  // namespace weir
