#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/regression_state.hpp>

namespace weir {
namespace {

using Names = std::vector<std::string>;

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

void drain(RegressionState& state, std::uint32_t input) {
  if (state.bank) {
    state.bank->add(state.panel, state.rows - to_size(state.panel.rows), input);
  } else {
    state.sums.add(state.panel, state.design);
  }
  state.panel.rows = 0;
}

void add_to_cluster(RegressionState& state, const Batch& batch, std::size_t record) {
  const std::string name = state.encoder.cluster(batch);
  try {
    if (!state.clusters.knows(name)) state.fit_design();
  } catch (const BudgetError& error) {
    --state.panel.rows;
    throw RecordError{record, error.what()};
  }
  state.clusters.add(name, state.panel, state.design.slots.size());
}

void add_rows(RegressionState& state, const Batch& batch) {
  const std::size_t records = batch.records();
  // A header's word alone must not keep the pass busy for hours.
  if (batch.empty_rows > 1'000'000 + 100 * (state.rows + records))
    throw InputError{"nearly all of its declared rows have no entry"};
  std::size_t record = 0;
  if (state.encoder.encode_sparse(batch, state.sparse_panel)) {
    if (!state.bank) state.sums.gram.grow(state.design.slots.size());
    state.bank ? state.bank->add(state.sparse_panel, state.rows, batch.input)
               : state.sums.gram.add(state.sparse_panel);
    state.rows += record = records;
  }
  while (record < records + batch.empty_rows) {
    if (const PlainRows plain =
            state.encoder.plain_rows(batch, record, state.bank ? records : state.panel.room());
        plain.rows > 0) {
      if (state.bank) drain(state, batch.input);
      state.bank ? state.bank->add(plain, state.rows, batch.input) : state.panel.append(plain);
      state.rows += plain.rows;
      record += plain.rows;
    } else if (state.encoder.encode(batch, record++, state.panel) == RowEncoder::Outcome::taken) {
      if (!state.options.cluster.empty()) add_to_cluster(state, batch, record - 1);
      ++state.rows;
    } else {
      ++state.dropped_rows;
    }
    if (state.panel.full()) drain(state, batch.input);
  }
}

void add_entries(RegressionState& state, SketchBank& bank, const Batch& batch) {
  bank.add(batch, state.encoder.column_slots());
  state.entries += batch.entries.size();
  state.declared_rows = std::max(state.declared_rows, batch.schema->rows);
  // The column of ones grows with the entries, and not on the header's word.
  const std::uint64_t justified =
      std::max(state.rows, std::min(state.declared_rows, 1'000'000 + 4 * state.entries));
  bank.add_ones(std::exchange(state.rows, justified), justified, 1);
}

void admit(RegressionState& state, const Batch& batch) {
  const Schema& schema = *batch.schema;
  const RegressionOptions& options = state.options;
  if (schema.layout == Layout::entries) {
    if (options.method == RegressionMethod::exact)
      throw InputError{
          "the exact method needs whole rows; --method stacked takes entries in any order"};
    if (schema.symmetry != Symmetry::general || schema.complex)
      throw InputError{"[X y] must be a real, general matrix"};
    if (!options.weights.empty() || options.partition_by_input) {
      throw InputError{"entries in no order cannot be weighted or partitioned by file"};
    }
  } else if (schema.layout == Layout::sparse_rows && !schema.labelled &&
             std::exchange(state.grouped_input, batch.input).value_or(batch.input) != batch.input) {
    throw InputError{
        "the entries of several inputs add up, so their rows are not grouped; use --method "
        "stacked"};
  }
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

RegressionSketch::RegressionSketch(RegressionOptions options)
    : state_{std::make_unique<RegressionState>(std::move(options))} {}
RegressionSketch::RegressionSketch(RegressionSketch&&) noexcept = default;
RegressionSketch& RegressionSketch::operator=(RegressionSketch&&) noexcept = default;
RegressionSketch::~RegressionSketch() = default;

const RegressionOptions& RegressionSketch::options() const { return state_->options; }

std::size_t RegressionSketch::memory() const {
  const std::size_t slots = state_->design.slots.size();
  return state_->bank ? state_->bank->bytes_for(slots)
                      : Gram::bytes_for(slots) + state_->cluster_bytes();
}

Demand RegressionSketch::demand() const {
  const RegressionOptions& options = state_->options;
  Demand demand{.records = options.method == RegressionMethod::exact ? Records::rows
                                                                     : Records::rows_or_entries,
                .known_columns = state_->design.columns()};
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

void RegressionSketch::update(const Batch& batch) {
  RegressionState& state = *state_;
  admit(state, batch);
  // A header alone says nothing of types.
  if (batch.records() + batch.empty_rows == 0 && batch.schema->layout != Layout::entries) return;
  state.encoder.begin(batch);
  if (!state.bank) {
    add_rows(state, batch);
    return;
  }
  try {
    batch.schema->layout == Layout::entries ? add_entries(state, *state.bank, batch)
                                            : add_rows(state, batch);
  } catch (const RecordError&) {
    drain(state, batch.input);
    throw;
  }
  drain(state, batch.input);
}

void RegressionSketch::fade(double factor) {
  RegressionState& state = *state_;
  if (state.design.kind == Design::Kind::entries)
    throw OptionError{"entries in no order cannot fade, as a row has no one time"};
  drain(state, 0);
  state.sums.scale(factor);
  state.clusters.scale(factor);
  if (state.bank) state.bank->scale(factor);
  state.faded_rows += (1 - factor) * (static_cast<double>(state.rows) - state.faded_rows);
}

Snapshot RegressionSketch::snapshot() const {
  const RegressionState& state = *state_;
  const RegressionOptions& options = state.options;
  Snapshot snapshot{.kind = kind};
  snapshot.parameters = {{"method", std::string{name_of(options.method)}},
                         {"weights", options.weights},
                         {"cluster", options.cluster},
                         {"intercept", std::uint64_t{options.intercept}}};
  if (options.method != RegressionMethod::exact) {
    snapshot.parameters.insert({{"seed", options.seed},
                                {"partition by file", std::uint64_t{options.partition_by_input}},
                                {"sketch nonzeros", std::uint64_t{options.sketch_nonzeros}},
                                {"gaussian", std::uint64_t{options.gaussian}},
                                {"levels", std::uint64_t{options.levels}},
                                {"samples", std::uint64_t{options.samples}},
                                {"antithetic", std::uint64_t{options.antithetic}},
                                {"reuse", std::uint64_t{options.reuse}}});
  }
  // These need not agree for a merge: what they chose is compared instead.
  snapshot.facts = {{"memory", std::uint64_t{options.memory}},
                    {"target option", options.target},
                    {"features option", options.features},
                    {"partitions", std::uint64_t{options.partitions}},
                    {"sketch rows", std::uint64_t{options.sketch_rows}},
                    {"rows", state.rows},
                    {"dropped rows", state.dropped_rows},
                    {"faded rows", state.faded_rows},
                    {"entries", state.entries},
                    {"declared rows", state.declared_rows}};
  state.design.save(snapshot);
  if (state.bank) {
    state.bank->save(snapshot);
  } else {
    const auto gram = std::make_shared<const Gram>(state.gram());
    snapshot.arrays["gram"] = {std::as_bytes(gram->cells()), gram};
    state.clusters.save(snapshot, state.design.slots.size());
  }
  return snapshot;
}

RegressionOptions RegressionSketch::options_of(const Snapshot& snapshot) {
  RegressionOptions options{.memory = snapshot.fact("memory"),
                            .target = snapshot.fact<std::string>("target option"),
                            .features = snapshot.fact<Names>("features option"),
                            .weights = snapshot.parameter<std::string>("weights"),
                            .cluster = snapshot.parameter<std::string>("cluster"),
                            .intercept = snapshot.parameter("intercept") != 0,
                            .method = snapshot.choice<RegressionMethod>("method"),
                            .partitions = snapshot.fact("partitions"),
                            .sketch_rows = snapshot.fact("sketch rows")};
  if (options.method != RegressionMethod::exact) {
    options.partition_by_input = snapshot.parameter("partition by file") != 0;
    options.sketch_nonzeros = snapshot.parameter("sketch nonzeros");
    options.gaussian = snapshot.parameter("gaussian") != 0;
    options.levels = snapshot.parameter("levels");
    options.samples = snapshot.parameter("samples");
    options.antithetic = snapshot.parameter("antithetic") != 0;
    options.reuse = snapshot.parameter("reuse") != 0;
    options.seed = snapshot.parameter("seed");
  }
  return options;
}

RegressionSketch RegressionSketch::restore(const Snapshot& snapshot) {
  RegressionSketch sketch{options_of(snapshot)};
  sketch.merge(snapshot);
  return sketch;
}

void RegressionSketch::merge(const Snapshot& other) {
  RegressionState& state = *state_;
  RegressionSketch{state.options}.snapshot().require_match(other);
  const Design other_design = Design::load(other);
  if (other_design.kind == Design::Kind::empty) return;
  // A fresh sketch takes over the other's columns, which must be those that it was asked for.
  if (state.design.kind == Design::Kind::empty) {
    const RegressionOptions& own = state.options;
    const RegressionOptions others = options_of(other);
    if (!own.target.empty() &&
        lowercase(own.target) != lowercase(other_design.slots[Design::target].name))
      throw InputError{"the states differ in target"};
    if (!own.features.empty() && own.features != others.features)
      throw InputError{"the states differ in features"};
  }
  if (state.options.method != RegressionMethod::exact) {
    const SketchSizes sizes{other.fact("partitions"), other.fact("sketch rows")};
    Snapshot::expect(
        sizes.partitions - 1 < 65536 && sizes.rows - 1 < other.array("sketches").size(),
        "sketch rows");
    if (!state.bank) state.bank.emplace(state.options, sizes);
    if (state.bank->sizes() != sizes) {
      throw InputError{fmt::format(
          "the states differ in partitions or sketch rows: {} x {} against {} x {}",
          state.bank->sizes().partitions, state.bank->sizes().rows, sizes.partitions, sizes.rows)};
    }
  }
  const Design::Translation translation = state.design.absorb(other_design);
  state.encoder.forget();
  state.fit_design();
  std::uint64_t shared_rows = 0;
  if (state.bank) {
    state.bank->merge(other, translation);
    // Loose entries of both belong to the same rows, whose ones must count once.
    if (state.design.kind == Design::Kind::entries)
      shared_rows = std::min(state.rows, other.fact("rows"));
    state.bank->add_ones(0, shared_rows, -1);
  } else {
    state.sums.gram.add(
        other.array<DoubleDouble>("gram",
                                  Gram::bytes_for(translation.slots.size()) / sizeof(DoubleDouble)),
        translation);
    state.clusters.merge(other, translation);
  }
  state.rows += other.fact("rows") - shared_rows;
  state.dropped_rows += other.fact("dropped rows");
  state.faded_rows += other.fact<double>("faded rows");
  state.entries += other.fact("entries");
  state.declared_rows = std::max(state.declared_rows, other.fact("declared rows"));
}

}  // namespace weir
