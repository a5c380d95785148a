#include <algorithm>
#include <set>

#include <weir/operators/migration.hpp>
#include <weir/operators/pca/pca_state.hpp>

namespace weir {

using Names = std::vector<std::string>;

PcaSketch::PcaSketch(PcaOptions options) : state_{std::make_unique<PcaState>(std::move(options))} {
  if (state_->options.scale && state_->options.method == EigenMethod::sketch) {
    throw OptionError{
        "a sketch cannot be scaled, because the variances are not known until the end"};
  }
}

PcaSketch::PcaSketch(PcaSketch&&) noexcept = default;
PcaSketch& PcaSketch::operator=(PcaSketch&&) noexcept = default;
PcaSketch::~PcaSketch() = default;

const PcaOptions& PcaSketch::options() const { return state_->options; }
std::size_t PcaSketch::memory() const { return state_->plan.state; }
void PcaSketch::update(const Batch& batch) { add_batch(*state_, batch); }

Demand PcaSketch::demand() const {
  Demand demand{.records = Records::rows, .columns = state_->options.features};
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
  const PcaOptions& options = state.options;
  Snapshot snapshot{.kind = kind};
  snapshot.parameters = {
      {"memory", std::uint64_t{options.memory}},
      {"method", std::string{name_of(options.method)}},
      {"center", std::uint64_t{options.center}},
      {"scale", std::uint64_t{options.scale}},
      {"features", options.features},
      {"normalize", std::uint64_t{options.preprocessing.normalize}},
      {"log1p", std::uint64_t{options.preprocessing.log1p}},
      {"samples in columns", std::uint64_t{options.preprocessing.samples_in_columns}},
      {"seed", options.seed}};
  snapshot.facts = {{"columns", state.columns},
                    {"ignored columns", state.ignored_columns},
                    {"width", state.width},
                    {"first id", state.first_id},
                    {"rows", state.rows},
                    {"dropped rows", state.dropped_rows},
                    {"entries", state.entries},
                    {"faded rows", state.faded_rows},
                    {"started", std::uint64_t{state.stage != nullptr}}};
  std::vector<Feature> shifts;
  add_offsets(shifts, state.shifts, 1);
  snapshot.own("shifts", std::move(shifts));
  if (state.stage) state.stage->save(snapshot);
  return snapshot;
}

PcaOptions PcaSketch::options_of(const Snapshot& snapshot) {
  return {.memory = snapshot.parameter("memory"),
          .method = snapshot.choice<EigenMethod>("method"),
          .center = snapshot.parameter("center") != 0,
          .scale = snapshot.parameter("scale") != 0,
          .features = snapshot.parameter<Names>("features"),
          .preprocessing = {snapshot.parameter("normalize") != 0, snapshot.parameter("log1p") != 0,
                            snapshot.parameter("samples in columns") != 0},
          .seed = snapshot.parameter("seed")};
}

PcaSketch PcaSketch::restore(const Snapshot& snapshot) {
  PcaSketch sketch{options_of(snapshot)};
  sketch.merge(snapshot);
  return sketch;
}

void PcaSketch::merge(const Snapshot& saved) {
  const Snapshot other = migrate(saved);
  PcaState& state = *state_;
  PcaSketch{state.options}.snapshot().require_match(other);
  if (other.fact("started") == 0) return;
  const auto& columns = other.fact<Names>("columns");
  if (!state.stage) {
    state.columns = columns;
    state.ignored_columns = other.fact<Names>("ignored columns");
    state.first_id = other.fact("first id");
    state.stage =
        other.arrays.contains("sketch")
            ? hold_sketch(state.options, &other)
            : (other.arrays.contains("row ends") ? hold_rows : hold_covariance)(state.options);
  }
  if (std::set(columns.begin(), columns.end()) !=
      std::set(state.columns.begin(), state.columns.end()))
    throw InputError{"the states differ in their columns"};
  if (state.width > 0 && other.fact("width") > 0 && state.width != other.fact("width"))
    throw InputError{"the states differ in their number of features"};
  state.width = std::max(state.width, other.fact("width"));

  std::map<std::uint64_t, double> offsets;
  for (const Feature& shift : other.array<Feature>("shifts")) offsets[shift.key] = shift.value;
  if (state.rows == 0) state.shifts = offsets;
  for (const auto& [key, shift] : state.shifts) offsets[key] -= shift;
  std::erase_if(offsets, [](const auto& offset) { return offset.second == 0; });
  state.binding = {};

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
