#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <weir/operators/migration.hpp>
#include <weir/operators/pca/pca_intake.hpp>

namespace weir {

namespace {

using Names = std::vector<std::string>;

// A small exact state takes about this much for each pair of features, with a copy of it.
constexpr std::size_t bytes_per_feature_pair = 8;

std::vector<Feature> as_list(const std::map<std::uint64_t, double>& values) {
  std::vector<Feature> listed;
  listed.reserve(values.size());
  for (const auto& [key, value] : values) listed.push_back({key, value});
  return listed;
}

/// Gives the features of a saved state the ids that they have here.
void renumber(const PcaState& state, std::uint64_t offset, Snapshot& other) {
  if (other.arrays.contains("sketch"))
    throw InputError{
        "one state counts its features from 0 and the other from 1, and a sketch cannot be "
        "renumbered"};
  const auto moved = [&](std::uint64_t key) { return state.keys.key(state.keys.id(key) + offset); };
  std::vector<std::uint64_t> keys;
  for (const std::uint64_t key : other.array<std::uint64_t>("keys")) keys.push_back(moved(key));
  other.own("keys", std::move(keys));
  std::vector<Feature> shifts;
  for (const Feature& shift : other.array<Feature>("shifts"))
    shifts.push_back({moved(shift.key), shift.value});
  other.own("shifts", std::move(shifts));
}

void begin_like(PcaState& state, const Snapshot& other) {
  state.columns = other.fact<Names>("columns");
  state.ignored_columns = other.fact<Names>("ignored columns");
  state.numbering = Numbering::load(other);
  if (other.arrays.contains("sketch")) {
    state.stage = hold_sketch(state.options, &other);
  } else if (other.arrays.contains("row ends")) {
    state.stage = hold_rows(state.options);
  } else {
    state.stage = hold_covariance(state.options);
  }
}

void line_up_features(PcaState& state, Snapshot& other) {
  const auto& columns = other.fact<Names>("columns");
  using NameSet = std::set<std::string_view>;
  if (columns != state.columns && NameSet(columns.begin(), columns.end()) !=
                                      NameSet(state.columns.begin(), state.columns.end()))
    throw InputError{"the states differ in their columns"};
  if (!columns.empty()) return;
  const Numbering numbering = Numbering::load(other);
  if (state.numbering.width > 0 && numbering.width > 0 && state.numbering.width != numbering.width)
    throw InputError{"the states differ in their number of features"};
  if (const std::uint64_t offset = state.numbering.offset_from(numbering); offset != 0)
    renumber(state, offset, other);
  state.numbering.include(numbering);
}

}  // namespace

PcaSketch::PcaSketch(PcaOptions options) : state_{std::make_unique<PcaState>(std::move(options))} {
  check_options(state_->options);
}

PcaSketch::PcaSketch(PcaSketch&&) noexcept = default;
PcaSketch& PcaSketch::operator=(PcaSketch&&) noexcept = default;
PcaSketch::~PcaSketch() = default;

const PcaOptions& PcaSketch::options() const { return state_->options; }

std::size_t PcaSketch::memory() const {
  const std::size_t columns = state_->columns.size();
  const bool fixed = columns > 0 && state_->stage->kind() == Stage::Kind::covariance;
  return fixed ? std::min(bytes_per_feature_pair * columns * columns + 1_MiB, state_->plan.state)
               : state_->plan.state;
}

void PcaSketch::prepare(const Batch& batch, std::any& work) const {
  prepare_samples(*state_, batch, work_of<PreparedSamples>(work));
}
void PcaSketch::admit(const Batch& batch, std::any& work) {
  admit_samples(*state_, batch, work_of<PreparedSamples>(work));
}
void PcaSketch::apply(const Batch& batch, std::any& work) {
  apply_samples(*state_, batch, work_of<PreparedSamples>(work));
}

Demand PcaSketch::demand() const {
  Demand demand{.records = Records::rows, .labels = false};
  // A row's total is over all of its columns.
  if (!options().preprocessing.normalize) demand.columns = options().features;
  for (const std::string& name : state_->columns) demand.known_columns.push_back({name});
  return demand;
}

void PcaSketch::fade(double factor) {
  PcaState& state = *state_;
  if (!state.stage) return;
  if (state.stage->kind() == Stage::Kind::rows) state.advance();
  state.stage->scale(factor);
  state.faded_rows += (1 - factor) * (static_cast<double>(state.rows) - state.faded_rows);
}

Snapshot PcaSketch::snapshot() const {
  const PcaState& state = *state_;
  Snapshot snapshot{.kind = kind};
  snapshot.facts = {{"columns", state.columns},
                    {"ignored columns", state.ignored_columns},

                    {"rows", state.rows},
                    {"dropped rows", state.dropped_rows},
                    {"entries", state.entries},
                    {"faded rows", state.faded_rows},
                    {"started", std::uint64_t{state.stage != nullptr}}};
  save_options(state.options, snapshot);
  state.numbering.save(snapshot);
  snapshot.own("shifts", as_list(state.shifts));
  snapshot.own("roundings", as_list(state.roundings));
  if (state.stage) state.stage->save(snapshot);
  return snapshot;
}

PcaSketch PcaSketch::restore(const Snapshot& snapshot) {
  PcaSketch sketch{load_options<PcaOptions>(snapshot)};
  sketch.merge(snapshot);
  return sketch;
}

void PcaSketch::merge_sums(const Snapshot& saved) {
  PcaState& state = *state_;
  require_same_options(kind, state.options, saved);
  Snapshot other = migrate(saved);
  if (other.fact("started") == 0) return;
  if (!state.stage) begin_like(state, other);
  line_up_features(state, other);
  if (other.fact("rows") == 0) {
    state.dropped_rows += other.fact("dropped rows");
    return;
  }
  for (const Feature& rounding : other.array<Feature>("roundings"))
    state.roundings[rounding.key] = std::max(state.roundings[rounding.key], rounding.value);

  std::map<std::uint64_t, double> offsets;
  for (const Feature& shift : other.array<Feature>("shifts")) offsets[shift.key] = shift.value;
  if (state.rows == 0) state.shifts = offsets;
  for (const auto& [key, shift] : state.shifts) offsets[key] -= shift;
  std::erase_if(offsets, [](const auto& offset) { return offset.second == 0; });
  state.table_binding.set(nullptr);
  state.feature_binding.set(nullptr);
  state.guessed = false;

  const double count = static_cast<double>(other.fact("rows")) - other.fact<double>("faded rows");
  state.merge_stage(other, offsets, count);
  if (other.arrays.contains("row ends") && !offsets.empty()) {
    // Rows of zeros were only counted, but are zeros no more.
    std::vector<Feature> row;
    add_offsets(row, offsets, 1);
    for (std::uint64_t held = other.array<std::uint32_t>("row ends").size();
         held < other.fact("rows"); ++held)
      state.add(row);
  }
  state.rows += other.fact("rows");
  state.dropped_rows += other.fact("dropped rows");
  state.entries += other.fact("entries");
  state.faded_rows += other.fact<double>("faded rows");
}

}  // namespace weir
