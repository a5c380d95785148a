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
  state.name_columns(other.fact<Names>("columns"));
  state.ignored_columns = other.fact<Names>("ignored columns");
  state.feature_names = other.fact<Names>("feature names");
  state.numbering = Numbering::load(other);
  Snapshot::expect(
      state.feature_names.empty() || state.feature_names.size() == state.numbering.width,
      "feature names");
  if (EntryStore::saved_in(other)) {
    state.keep_rows();
  } else if (other.arrays.contains("sketch")) {
    state.stage = hold_sketch(state.options, &other);
  } else {
    state.stage = hold_covariance(state.options);
  }
}

/// Returns what to add to the ids of the other's features.
std::uint64_t line_up_features(PcaState& state, const Snapshot& other) {
  const auto& columns = other.fact<Names>("columns");
  using NameSet = std::set<std::string_view>;
  if (columns != state.columns && (columns.size() != state.columns.size() ||
                                   NameSet(columns.begin(), columns.end()) !=
                                       NameSet(state.columns.begin(), state.columns.end())))
    throw InputError{"the states differ in their columns"};
  state.include_totalled_columns(other.fact("totalled columns"));
  if (!columns.empty()) return 0;
  const Numbering numbering = Numbering::load(other);
  if (state.numbering.width > 0 && numbering.width > 0 && state.numbering.width != numbering.width)
    throw InputError{"the states differ in their number of features"};
  const auto& names = other.fact<Names>("feature names");
  if (!names.empty() && !state.feature_names.empty() && names != state.feature_names)
    throw InputError{"the states differ in the names or the order of their features"};
  const std::uint64_t offset = state.numbering.offset_from(numbering);
  state.numbering.include(numbering, offset);
  if (state.feature_names.empty()) state.feature_names = names;
  return offset;
}

/// What must be added to the other's values, by key, to make them this state's.
Shifts offsets_of(PcaState& state, const Snapshot& other) {
  Shifts offsets;
  for (const Feature& shift : other.array<Feature>("shifts")) offsets[shift.key] = shift.value;
  if (state.rows == 0) state.shifts = offsets;
  for (const auto& [key, shift] : state.shifts) offsets[key] -= shift;
  std::erase_if(offsets, [](const auto& offset) { return offset.second == 0; });
  return offsets;
}

/// Gives the kept rows of another table this one's order of columns and its shifts. It is empty if
/// they have those.
std::function<void(RowList&)> table_change(PcaState& state, const Snapshot& other) {
  const auto& columns = other.fact<Names>("columns");
  const Shifts by_key = offsets_of(state, other);
  if (columns == state.columns && by_key.empty()) return {};
  KeyIndex own;
  std::vector<double> offsets;
  for (const std::uint64_t key : state.column_keys) {
    own.insert(key);
    offsets.push_back(by_key.contains(key) ? by_key.at(key) : 0);
  }
  std::vector<std::uint32_t> places(columns.size());
  std::ranges::transform(columns, places.begin(), [&](const std::string& name) {
    return own.find(PcaState::key_of(state.keys, name));
  });
  return [offsets, places](RowList& rows) {
    RowList changed;
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      const std::size_t first = changed.values.size();
      for (std::size_t place = 0; place < offsets.size(); ++place)
        changed.push(place, offsets[place]);
      for (std::size_t at = rows.begin_of(row); at < rows.ends[row]; ++at)
        changed.values[first + places[rows.columns[at]]] += rows.values[at];
      changed.end_row(rows.ids[row]);
    }
    rows = std::move(changed);
  };
}

/// Tables are sized by the features that a state claims, so its rows must keep to those.
void require_known_columns(const Snapshot& other) {
  const std::size_t columns = other.fact<Names>("columns").size();
  const Numbering numbering = Numbering::load(other);
  const std::uint64_t first = columns > 0 ? 0 : numbering.first_id;
  const std::uint64_t width = columns > 0 ? columns : numbering.width;
  const std::uint64_t last = width > 0 ? first + width - 1 : numbering.largest_id;
  const bool selects = columns == 0 && !other.parameter<Names>("features").empty();
  EntryStore::each_saved_block(other, [&](const Block& block) {
    Snapshot::expect(
        selects || block.has_names() ||
            (block.header().lowest_column >= first && block.header().highest_column <= last),
        "store");
  });
}

void merge_rows(PcaState& state, const Snapshot& other, std::uint64_t column_offset) {
  require_known_columns(other);
  const std::function<void(RowList&)> change =
      state.columns.empty() ? nullptr : table_change(state, other);
  const std::uint64_t earlier_dropped = other.fact("earlier dropped rows");
  if (state.kept) {
    try {
      state.kept->merge(other, column_offset, change);
      state.has_missing |= other.fact("has missing") != 0;
      state.earlier_dropped_rows += earlier_dropped;
      state.rows += other.fact("rows");
      state.dropped_rows += other.fact("dropped rows");
      return;
    } catch (const BudgetError&) {   // There may be room for the sums.
    } catch (const ScratchError&) {  // Likewise.
    }
    give_up_rows(state, state.plan.state / 2);
  }
  const SampleNumbers numbers = SampleNumbers::load(other);
  if (numbers.has_open_split_input())
    throw InputError{"a matrix in no order that was not read to its end cannot be summed"};
  sum_kept_rows(state, numbers.rows(), [&](const std::function<void(RowList&)>& visit) {
    SampleStore::each_saved_row(other, Workspace{state.plan.state, state.scratch},
                                [&](RowList& rows) {
                                  if (change) change(rows);
                                  for (std::uint64_t& column : rows.columns)
                                    column += column_offset;
                                  visit(rows);
                                });
  });
  state.dropped_rows += earlier_dropped;
}

void merge_stage(PcaState& state, Snapshot other, std::uint64_t column_offset) {
  if (state.kept) {
    if (!state.need_for_rows().empty())
      throw InputError{state.need_for_rows() + " needs all rows, and a state has only their sums"};
    give_up_rows(state, state.plan.state / 2, other.arrays.contains("sketch") ? &other : nullptr);
  }
  if (column_offset != 0) renumber(state, column_offset, other);
  const double count = static_cast<double>(other.fact("rows")) - other.fact<double>("faded rows");
  state.merge_stage(other, offsets_of(state, other), count);
  state.rows += other.fact("rows");
  state.dropped_rows += other.fact("dropped rows");
  state.faded_rows += other.fact<double>("faded rows");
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
  const bool fixed =
      columns > 0 && state_->stage && state_->stage->kind() == Stage::Kind::covariance;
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
  Demand demand{.records = Records::rows,
                .labels = false,
                .split_rows = true,
                .in_order = options().keep_rows};
  if (!options().preprocessing.totals_all_columns()) demand.columns = options().features;
  for (const std::string& name : state_->columns) demand.known_columns.push_back({name});
  return demand;
}

void PcaSketch::fade(double factor) {
  PcaState& state = *state_;
  if (!state.started()) return;
  if (!state.need_for_rows().empty())
    throw OptionError{"rows that are kept for " + state.need_for_rows() + " cannot fade"};
  if (state.kept) give_up_rows(state, state.plan.state / 2);
  state.stage->scale(factor);
  state.faded_rows += (1 - factor) * (static_cast<double>(state.rows) - state.faded_rows);
}

Snapshot PcaSketch::snapshot() const {
  const PcaState& state = *state_;
  Snapshot snapshot{.kind = kind};
  snapshot.facts = {{"columns", state.columns},
                    {"ignored columns", state.ignored_columns},
                    {"feature names", state.feature_names},
                    {"totalled columns", std::uint64_t{state.totalled_columns}},
                    {"has missing", std::uint64_t{state.has_missing}},
                    {"earlier dropped rows", state.earlier_dropped_rows},
                    {"rows", state.rows},
                    {"dropped rows", state.dropped_rows},
                    {"entries", state.entries},
                    {"faded rows", state.faded_rows},
                    {"started", std::uint64_t{state.started()}}};
  save_options(state.options, snapshot);
  state.numbering.save(snapshot);
  snapshot.own("shifts", as_list(state.shifts));
  snapshot.own("roundings", as_list(state.roundings));
  if (state.stage) state.stage->save(snapshot);
  if (state.kept) state.kept->save(snapshot);
  return snapshot;
}

PcaSketch PcaSketch::restore(const Snapshot& snapshot, const ScratchOptions& scratch) {
  auto options = load_options<PcaOptions>(migrate_options(snapshot));
  options.scratch = scratch;
  PcaSketch sketch{options};
  sketch.merge(snapshot);
  return sketch;
}

void PcaSketch::merge_sums(const Snapshot& saved) {
  PcaState& state = *state_;
  const Snapshot other = migrate(saved);
  require_same_options(kind, state.options, other);
  if (other.fact("started") == 0) return;
  if (!state.started()) begin_like(state, other);
  const std::uint64_t column_offset = line_up_features(state, other);
  for (const Feature& rounding : other.array<Feature>("roundings"))
    state.roundings[rounding.key] = std::max(state.roundings[rounding.key], rounding.value);
  state.table_binding.set(nullptr);
  state.sparse_binding.set(nullptr);
  state.guessed = false;

  if (EntryStore::saved_in(other)) {
    merge_rows(state, other, column_offset);
  } else if (other.fact("rows") > 0) {
    merge_stage(state, other, column_offset);
  } else {
    state.dropped_rows += other.fact("dropped rows");
    state.earlier_dropped_rows += other.fact("dropped rows");
  }
  state.entries += other.fact("entries");
}

}  // namespace weir
