#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/scan_locator.hpp>

namespace weir {
namespace {

// Below this, a table of entries is as good, and knows which rows are empty.
constexpr std::size_t least_dense_order = 200;

std::size_t largest_dense_order(const EigenState& state) {
  return PackedHermitian::order_for(static_cast<double>(state.plan.state), state.complex ? 2 : 1);
}

/// Moves a dense matrix into the core, which takes any ids.
void hand_to_core(EigenState& state, const DenseMatrix& dense) {
  dense.each_row([&](HalfEntryList& row) { state.core.value().add(row); });
}

/// Readies the state for entries with those ids, or with any if `order` is 0.
void widen_ids(EigenState& state, std::uint64_t first_id, std::uint64_t order, bool dense) {
  if (order > 0 && state.order > 0 && first_id != state.first_id) {
    throw InputError{"one input counts its rows from 0 and another from 1, so they do not add up"};
  }
  if (state.dense && (order == 0 || order > state.order)) {
    hand_to_core(state, *state.dense);
    state.dense.reset();
  }
  if (order == 0) return;
  if (dense && state.core && state.entries == 0 && order >= state.order &&
      order <= largest_dense_order(state))
    state.dense.emplace(first_id, order, state.complex, Keys{state.options.seed});
  state.first_id = first_id;
  state.order = std::max(state.order, order);
}

void admit(EigenState& state, const std::shared_ptr<const Schema>& schema) {
  if (schema == state.admitted) return;
  const bool complex = schema->complex || state.options.times_i;
  if (state.linear && complex && !state.complex) {
    throw InputError{
        "it is complex, and the sketch was begun on real input; name a complex input first"};
  }
  if (schema->named && state.options.locator != Locator::energy) {
    throw InputError{"only --locator energy can bring back the names of vertices"};
  }
  state.parts.admit(*schema);
  if (!state.linear) state.allocate(complex);
  widen_ids(state, schema->first_id, schema->rows,
            schema->dense && schema->rows >= least_dense_order);
  state.admitted = schema;
}

/// Notes the largest id, up to the first entry that cannot be taken.
std::optional<RecordError> first_fault(EigenState& state, const Batch& batch) {
  for (std::size_t at = 0; state.options.locator != Locator::energy && at < batch.entries.size();
       ++at) {
    const std::uint64_t id = std::max(batch.entries[at].row, batch.entries[at].column);
    if (id > largest_scanned_id && state.options.locator == Locator::scan)
      return RecordError{at, "--locator scan takes ids up to 2^32; use --locator bits"};
    state.largest_id = std::max(state.largest_id, id);
  }
  return std::nullopt;
}

/// Lines up the ids of two states, of which either may hold a dense matrix.
void merge_dense(EigenState& state, const Snapshot& other) {
  const std::uint64_t first_id = other.fact("first id");
  const std::uint64_t order = other.fact("order");
  const bool dense = other.arrays.contains("dense matrix");
  Snapshot::expect(!dense || (state.core && order > 0 && order <= largest_dense_order(state)),
                   "dense matrix");
  widen_ids(state, first_id, order, dense);
  if (state.dense && dense && order == state.order) {
    state.dense->merge(other);
    return;
  }
  if (dense || other.fact("entries") > 0) widen_ids(state, 0, 0, false);
  if (!dense) return;
  DenseMatrix copy{first_id, order, state.complex, Keys{state.options.seed}};
  copy.merge(other);
  hand_to_core(state, copy);
}

void add(EigenState& state, const Batch& batch) {
  const auto split = [&] { state.parts.split(batch, state.half, state.names); };
  if (state.dense) {
    split();
    state.dense->add(batch.entries, state.half.view());
  } else if (state.core) {
    state.core->add(state.half, state.names, split);
  } else {
    split();
    const HalfEntries half = state.half.view();
    parallel_for(state.rows ? 2 : 1, [&](std::size_t task) {
      task == 0 ? state.linear->add(half) : state.rows->add(half, state.names);
    });
  }
  state.entries += batch.entries.size();
}

}  // namespace

void EigenState::allocate(bool with_imaginary) {
  complex = with_imaginary;
  half = HalfEntryList{complex};
  const std::size_t planes = complex ? 2 : 1;
  const auto share = [&](double fraction) { return fraction * static_cast<double>(plan.state); };
  const auto bytes = [&](double fraction) { return static_cast<std::size_t>(share(fraction)); };
  const bool alone = options.method == EigenMethod::sketch;
  const bool energy = options.locator == Locator::energy;
  const bool bits = options.locator == Locator::bits;
  const std::size_t blocks = options.locator == Locator::scan ? scan_blocks : 2;
  // Beside a core, tables that outgrow the cache cost more time than their precision is worth.
  const std::size_t mass_bytes = std::min(bytes(alone ? 0.12 : 0.38), std::max(6_MiB, bytes(0.04)));
  const double spill_bytes =
      energy ? std::min(share(0.15), std::max<double>(6_MiB, share(0.06))) : share(0.2);
  const std::size_t name_bytes = plan.state / 4;

  linear = LinearParts{
      LinearSketch::fitting(alone ? share(bits ? 0.5 : 0.64) : spill_bytes, blocks, planes, 0)};
  if (bits) linear->bits.emplace(share(alone ? 0.37 : 0.2), linear->main.measurement());
  if (alone) {
    linear->check.emplace(Measurement{2, linear->main.rows() / 4, 1}, planes);
    if (energy) rows.emplace(std::min(bytes(0.07), 8_MiB), mass_bytes, name_bytes);
    return;
  }
  const std::size_t taken = linear->main.bytes() + mass_bytes + (bits ? bytes(0.2) : 0);
  core.emplace(HeavyCore::Sizes{plan.state - taken, mass_bytes, name_bytes, complex},
               [this](const HalfEntries& spilled) { linear->add(spilled); });
}

EigenSketch::EigenSketch(EigenOptions options) : state_{std::make_unique<EigenState>(options)} {}
EigenSketch::EigenSketch(EigenSketch&&) noexcept = default;
EigenSketch& EigenSketch::operator=(EigenSketch&&) noexcept = default;
EigenSketch::~EigenSketch() = default;

const EigenOptions& EigenSketch::options() const { return state_->options; }

const EigenState& EigenSketch::state() const {
  const std::lock_guard lock{state_->flushing};
  if (state_->core) state_->core->flush();
  return *state_;
}

std::size_t EigenSketch::memory() const { return state_->plan.state; }

void EigenSketch::update(const Batch& batch) {
  admit(*state_, batch.schema);
  const auto fault = first_fault(*state_, batch);
  if (!fault) {
    add(*state_, batch);
    return;
  }
  Batch sound = batch;
  sound.truncate(fault->record());
  add(*state_, sound);
  throw RecordError{*fault};
}

void EigenSketch::fade(double factor) {
  EigenState& state = *state_;
  if (!state.linear) return;
  if (state.core) state.core->flush();
  state.parts.scale(factor);
  state.linear->main.scale(factor);
  if (state.linear->check) state.linear->check->scale(factor);
  if (state.linear->bits) state.linear->bits->scale(factor);
  if (state.core) state.core->scale(factor);
  if (state.dense) state.dense->scale(factor);
  if (state.rows) state.rows->scale(factor);
}

Snapshot EigenSketch::snapshot() const {
  const EigenState& state = this->state();
  const EigenOptions& options = state.options;
  Snapshot snapshot{.kind = kind};
  snapshot.parameters = {{"memory", std::uint64_t{options.memory}},
                         {"method", std::string{name_of(options.method)}},
                         {"locator", std::string{name_of(options.locator)}},
                         {"edges", std::string{name_of(options.edges)}},
                         {"symmetrize", std::uint64_t{options.symmetrize}},
                         {"skew", std::uint64_t{options.times_i}},
                         {"seed", options.seed}};
  snapshot.facts = {
      {"planes", std::uint64_t{state.linear ? state.linear->main.matrix().planes() : 0}},
      {"entries", state.entries},
      {"first id", state.first_id},
      {"order", state.order},
      {"largest id", state.largest_id}};
  if (!state.linear) return snapshot;
  snapshot.facts["sketch rows"] = std::uint64_t{state.linear->main.rows()};
  state.parts.save(snapshot);
  state.linear->main.save(snapshot, "sketch");
  if (state.linear->check) state.linear->check->save(snapshot, "check sketch");
  if (state.linear->bits) state.linear->bits->save(snapshot);
  if (state.core) state.core->save(snapshot);
  if (state.dense) state.dense->save(snapshot);
  if (state.rows) state.rows->save(snapshot);
  return snapshot;
}

EigenOptions EigenSketch::options_of(const Snapshot& snapshot) {
  return {.memory = snapshot.parameter("memory"),
          .method = snapshot.choice<EigenMethod>("method"),
          .locator = snapshot.choice<Locator>("locator"),
          .edges = snapshot.choice<Edges>("edges"),
          .symmetrize = snapshot.parameter("symmetrize") != 0,
          .times_i = snapshot.parameter("skew") != 0,
          .seed = snapshot.parameter("seed")};
}

EigenSketch EigenSketch::restore(const Snapshot& snapshot) {
  EigenSketch sketch{options_of(snapshot)};
  sketch.merge(snapshot);
  return sketch;
}

void EigenSketch::merge(const Snapshot& other) { combine(other, 1); }

void EigenSketch::subtract(const Snapshot& other) {
  if (options().method != EigenMethod::sketch || options().locator == Locator::energy) {
    throw InputError{
        "only fully linear states can be subtracted: --method sketch with --locator bits or scan"};
  }
  combine(other, -1);
}

void EigenSketch::combine(const Snapshot& other, double factor) {
  EigenState& state = *state_;
  snapshot().require_match(other);
  if (other.fact("planes") == 0) return;
  const bool complex = other.fact("planes") == 2;
  if (!state.linear) state.allocate(complex);
  if (complex != state.complex)
    throw InputError{"the states differ in their field: one is real and one complex"};
  Snapshot::expect(
      other.fact("largest id") <= largest_scanned_id || state.options.locator != Locator::scan,
      "largest id");
  merge_dense(state, other);
  state.parts.merge(other, factor);
  state.entries += other.fact("entries");
  state.largest_id = std::max(state.largest_id, other.fact("largest id"));
  state.linear->main.merge(other, "sketch", factor);
  if (state.linear->check) state.linear->check->merge(other, "check sketch", factor);
  if (state.linear->bits) state.linear->bits->merge(other, factor);
  if (state.core) state.core->merge(other);
  if (state.rows) state.rows->merge(other);
}

}  // namespace weir
