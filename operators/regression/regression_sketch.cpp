#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/regression_state.hpp>

namespace weir {

using Names = std::vector<std::string>;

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

void RegressionSketch::update(const Batch& batch) { add_batch(*state_, batch); }

void RegressionSketch::fade(double factor) {
  RegressionState& state = *state_;
  if (state.design.kind == Design::Kind::entries)
    throw OptionError{"entries in no order cannot fade, as a row has no one time"};
  state.drain(0);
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
