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

}  // namespace

RegressionSketch::RegressionSketch(RegressionOptions options)
    : state_{std::make_unique<RegressionState>(std::move(options))} {}
RegressionSketch::RegressionSketch(RegressionSketch&&) noexcept = default;
RegressionSketch& RegressionSketch::operator=(RegressionSketch&&) noexcept = default;
RegressionSketch::~RegressionSketch() = default;

const RegressionOptions& RegressionSketch::options() const { return state_->options; }

std::size_t RegressionSketch::memory() const {
  const std::size_t slots = state_->design.slots.size();
  if (state_->bank) return state_->bank->bytes_for(slots);
  return Gram::bytes_for(slots) + state_->cluster_bytes() +
         (state_->waiting ? state_->waiting->store.entries().resident_bytes() : 0);
}

Demand RegressionSketch::demand() const {
  const RegressionOptions& options = state_->options;
  Demand demand{.records = options.method == RegressionMethod::exact ? Records::rows
                                                                     : Records::rows_or_entries,
                .known_columns = state_->design.columns(),
                .split_rows = true};
  if (!options.cluster.empty() && std::ranges::count(options.features, options.cluster) == 0)
    demand.categorical = {options.cluster};
  if (options.features.empty()) return demand;
  demand.columns = options.features;
  const std::string target =
      demand.known_columns.empty() ? options.target : demand.known_columns.back().name;
  for (const std::string& name : {target, options.weights, options.cluster}) {
    if (!name.empty()) demand.columns.push_back(name);
  }
  demand.last_column = target.empty();
  return demand;
}

void RegressionSketch::prepare(const Batch& batch, std::any& work) const {
  auto& prepared = work_of<PreparedRows>(work);
  prepared.blocks.reset();
  if (may_wait(*state_, batch)) {
    SampleStore::encode(batch, nullptr, prepared.blocks.emplace());
  } else if (!state_->is_exact() || has_whole_rows(batch)) {
    prepare_rows(*state_, batch, prepared);
  }
}

void RegressionSketch::admit(const Batch& batch, std::any& work) {
  auto& prepared = work_of<PreparedRows>(work);
  if (admit_waiting(*state_, batch)) return;
  if (std::exchange(prepared.blocks, std::nullopt)) prepare_rows(*state_, batch, prepared);
  admit_rows(*state_, batch, prepared);
}

void RegressionSketch::apply(const Batch& batch, std::any& work) {
  auto& prepared = work_of<PreparedRows>(work);
  if (prepared.blocks) {
    add_waiting(*state_, batch, *prepared.blocks);
  } else {
    apply_rows(*state_, batch, prepared);
  }
}

void RegressionSketch::sum_waiting_rows() { sum_waiting(*state_); }

void RegressionSketch::fade(double factor) {
  RegressionState& state = *state_;
  if (state.design.kind == Design::Kind::entries)
    throw OptionError{"entries in no order cannot fade, as a row has no one time"};
  if (state.waiting) stop_waiting(state);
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
  if (state.bank) {
    state.bank->save(snapshot);
  } else {
    const auto gram = std::make_shared<const Gram>(state.gram());
    snapshot.arrays["gram"] = {std::as_bytes(gram->cells()), gram};
    state.clusters.save(snapshot, state.design.slots.size());
  }
  return snapshot;
}

RegressionSketch RegressionSketch::restore(const Snapshot& snapshot,
                                           const ScratchOptions& scratch) {
  auto options = load_options<RegressionOptions>(snapshot);
  options.scratch = scratch;
  RegressionSketch sketch{options};
  sketch.merge(snapshot);
  return sketch;
}

void RegressionSketch::merge_sums(const Snapshot& saved) {
  RegressionState& state = *state_;
  require_same_options(kind, state.options, saved);
  const Snapshot other = migrate(saved);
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
