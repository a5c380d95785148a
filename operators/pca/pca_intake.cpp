#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/pca/pca_intake.hpp>
#include <weir/operators/rows/shift_sample.hpp>

namespace weir {
namespace {

// A sparse feature is shifted if its first values are this close together. Of very few rows, only
// a large one is.
constexpr double shifted_spread = 0.01;
constexpr std::size_t few_rows = 4;
constexpr double large_value = 1000;

bool is_table(const Batch& batch) { return batch.schema->layout == Layout::table; }

void choose_columns(PcaState& state, const Schema& schema) {
  std::vector<std::string> columns;
  std::vector<std::string> ignored;
  const ColumnFinder finder{schema.columns};
  for (const std::string& name : state.options.features)
    columns.push_back(schema.columns[finder.find(name, false)].name);
  if (state.options.features.empty()) {
    for (const Column& column : schema.columns)
      (column.categorical ? ignored : columns).push_back(column.name);
  }
  if (columns.empty()) throw InputError{"it has no numeric column"};
  if (std::set<std::string_view>(columns.begin(), columns.end()).size() < columns.size())
    throw InputError{"a feature is named twice"};
  state.columns = std::move(columns);
  state.ignored_columns = std::move(ignored);
}

void begin(PcaState& state, const Schema& schema) {
  const bool table = schema.layout == Layout::table;
  if (table) choose_columns(state, schema);
  state.numbering = Numbering::of(schema);
  state.guessed = schema.typing == Schema::Typing::guessed;
  if (state.options.method == EigenMethod::sketch) {
    state.stage = hold_sketch(state.options);
  } else if (table && state.columns.size() <= most_covariance_features(state.plan)) {
    state.stage = hold_covariance(state.options);
  } else {
    state.stage = hold_rows(state.options);
  }
}

void start_over(PcaState& state, const Schema& schema) {
  begin(state, schema);
  state.dropped_rows += std::exchange(state.rows, 0);
  state.entries = 0;
  state.faded_rows = 0;
  state.shifts.clear();
}

const Batch& table_of(const Batch& batch, const PreparedSamples& prepared) {
  return prepared.transformed.schema ? prepared.transformed : batch;
}

void transform_table(const PcaOptions& options, const RowBinding& binding, const Batch& batch,
                     PreparedSamples& prepared) {
  prepared.transformed.clear();
  if (!options.preprocessing.changes_values()) return;
  prepared.transformed = batch;
  options.preprocessing.apply(prepared.transformed,
                              [&](std::uint64_t column) { return binding.uses(column); });
}

void prepare_table(const PcaState& state, const RowBinding& binding, const Batch& batch,
                   PreparedSamples& prepared) {
  transform_table(state.options, binding, batch, prepared);
  const Batch& table = table_of(batch, prepared);
  binding.screen(table, prepared.screening);
  prepared.products.reset();
  if (binding.slots() <= most_prepared_slots && state.options.method != EigenMethod::sketch)
    prepared.products = batch_products(binding, table, prepared.screening);
}

/// Until there is a row, each batch may choose the shifts.
std::shared_ptr<const RowBinding> bind_table(PcaState& state, const Batch& batch,
                                             PreparedSamples& prepared) {
  std::vector<Variable> variables;
  state.column_keys.clear();
  for (const std::string& name : state.columns) {
    const auto shift = state.shifts.find(state.column_keys.emplace_back(state.key_of(name)));
    variables.push_back({name, shift == state.shifts.end() ? 0 : shift->second});
  }
  const RowBinding unshifted{batch.schema, {.numbers = variables}};
  if (state.rows == 0 && state.options.center) {
    transform_table(state.options, unshifted, batch, prepared);
    unshifted.choose_shifts(table_of(batch, prepared), variables);
  }
  unshifted.note_rounding(variables);
  for (std::size_t at = 0; at < variables.size(); ++at) {
    const std::uint64_t key = state.column_keys[at];
    if (state.rows == 0 && state.options.center) state.shifts[key] = variables[at].shift;
    if (variables[at].exact_origin) state.roundings[key] = 0;
    if (variables[at].rounding > 0) state.roundings[key] = variables[at].rounding;
  }
  return std::make_shared<const RowBinding>(batch.schema, RowSelection{.numbers = variables});
}

void prepare_sparse(const PcaState& state, const FeatureBinding& binding, const Batch& batch,
                    PreparedSamples& prepared) {
  const auto is_selected = [&](std::uint64_t id) { return binding.selects(id); };
  Batch transformed;
  if (state.options.preprocessing.changes_values()) {
    transformed = batch;
    state.options.preprocessing.apply(
        transformed, binding.wanted.empty() ? nullptr : Preprocessing::IsSelected{is_selected});
  }
  const Batch& rows = transformed.schema ? transformed : batch;
  prepared.features.clear();
  prepared.ends.clear();
  prepared.entries = batch.entries.size();
  prepared.lowest_id = std::numeric_limits<std::uint64_t>::max();
  prepared.largest_id = 0;
  std::vector<Entry> sorted;
  for (std::size_t row = 0; row < rows.records(); ++row) {
    sorted.assign(rows.sparse_row(row).begin(), rows.sparse_row(row).end());
    combine_repeats(sorted);
    const std::size_t first = prepared.features.size();
    bool missing = false;
    for (const Entry& entry : sorted) {
      prepared.lowest_id = std::min(prepared.lowest_id, entry.column);
      prepared.largest_id = std::max(prepared.largest_id, entry.column);
      if (entry.value == 0 || !is_selected(entry.column)) continue;
      if (std::isinf(entry.value))
        throw RecordError{row, fmt::format("feature {} is infinite", entry.column)};
      missing |= std::isnan(entry.value);
      prepared.features.push_back({state.keys.key(entry.column + binding.offset), entry.value});
    }
    if (missing) {
      prepared.features.resize(first);
    } else {
      prepared.ends.push_back(static_cast<std::uint32_t>(prepared.features.size()));
    }
  }
}

std::shared_ptr<const FeatureBinding> bind_features(PcaState& state,
                                                    const std::shared_ptr<const Schema>& schema) {
  const std::uint64_t width = state.numbering.width;
  if (width > 0 && schema->width > 0 && width != schema->width)
    throw InputError{
        fmt::format("it has {} features where the inputs before it have {}", schema->width, width)};
  FeatureBinding binding{schema, state.numbering.offset_from(Numbering::of(*schema))};
  state.numbering.include(Numbering::of(*schema));
  for (const std::string& name : state.options.features)
    binding.wanted.insert(state.numbering.id_of(name) - binding.offset);
  return std::make_shared<const FeatureBinding>(std::move(binding));
}

/// Only a feature that is in every row, far from zero, is shifted. Rows stay sparse that way.
void choose_sparse_shifts(PcaState& state, const PreparedSamples& prepared) {
  const std::size_t rows = std::min(prepared.ends.size(), ShiftSample::rows);
  if (rows == 0) return;
  std::map<std::uint64_t, ShiftSample> samples;
  for (const Feature& feature : prepared.row(0)) samples[feature.key];
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Feature& feature : prepared.row(row)) {
      if (const auto sample = samples.find(feature.key); sample != samples.end())
        sample->second.add(feature.value);
    }
  }
  for (const auto& [key, sample] : samples) {
    const double size = std::abs(sample.median());
    if (sample.size() == rows && sample.highest() - sample.lowest() < shifted_spread * size &&
        (rows > few_rows || size > large_value))
      state.shifts[key] = sample.median();
  }
}

void admit_sparse(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  std::shared_ptr<const FeatureBinding> binding = state.feature_binding.for_rows(*batch.schema);
  if (!binding) state.feature_binding.set(binding = bind_features(state, batch.schema));
  if (prepared.binding != binding) prepare_sparse(state, *binding, batch, prepared);
  prepared.binding = binding;

  const Numbering& numbering = state.numbering;
  const auto is_outside = [&](std::uint64_t id) {
    return id + binding->offset - numbering.first_id >= numbering.width;
  };
  if (numbering.width > 0 && prepared.entries > 0 &&
      (is_outside(prepared.lowest_id) || is_outside(prepared.largest_id)))
    throw InputError{
        fmt::format("it has features beyond the {} of the inputs before it", numbering.width)};
  if (!state.shifts.empty()) require_few_empty_rows(batch);

  std::vector<std::uint64_t> keys;
  if (state.must_stay_exact())
    std::ranges::transform(prepared.features, std::back_inserter(keys), &Feature::key);
  state.require_room(keys,
                     prepared.features.size() + prepared.ends.size() * (1 + state.shifts.size()));
}

void apply_sparse(PcaState& state, const Batch& batch, const PreparedSamples& prepared) {
  if (state.rows == 0 && state.options.center) choose_sparse_shifts(state, prepared);
  std::vector<Feature> shifted;
  const auto add = [&](SparseRow row) {
    if (state.shifts.empty()) return state.add(row);
    shifted.assign(row.begin(), row.end());
    add_offsets(shifted, state.shifts, -1);
    state.add(shifted);
  };
  for (std::size_t row = 0; row < prepared.ends.size(); ++row) add(prepared.row(row));
  // Without shifts, a row of zeros adds to nothing but the count.
  if (!state.shifts.empty()) {
    for (std::uint64_t row = 0; row < batch.empty_rows; ++row) add({});
  }

  state.rows += prepared.ends.size() + batch.empty_rows;
  state.dropped_rows += batch.records() - prepared.ends.size();
  state.entries += prepared.entries;
  if (prepared.entries == 0) return;
  const std::uint64_t offset =
      std::static_pointer_cast<const FeatureBinding>(prepared.binding)->offset;
  state.numbering.include_id(prepared.lowest_id + offset);
  state.numbering.include_id(prepared.largest_id + offset);
}

void admit_table(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  std::shared_ptr<const RowBinding> binding = state.table_binding.for_rows(*batch.schema);
  if (!binding && state.guessed &&
      overrules_guess(*batch.schema, state.ignored_columns, state.rows))
    start_over(state, *batch.schema);
  if (!binding || state.rows == 0)
    state.table_binding.set(binding = bind_table(state, batch, prepared));
  if (prepared.binding != binding) prepare_table(state, *binding, batch, prepared);
  prepared.binding = binding;
  state.require_room(state.column_keys, batch.records() * (state.columns.size() + 1));
}

void apply_table(PcaState& state, const Batch& batch, const PreparedSamples& prepared) {
  const Stage::Table table{state.column_keys,
                           *std::static_pointer_cast<const RowBinding>(prepared.binding),
                           table_of(batch, prepared), prepared.screening,
                           prepared.products ? &*prepared.products : nullptr};
  for (std::size_t record = state.stage->add_table(table, 0); record < batch.records();) {
    state.advance();
    record = state.stage->add_table(table, record);
  }
  const std::size_t rows = batch.records() - prepared.screening.dropped_count;
  state.rows += rows;
  state.dropped_rows += prepared.screening.dropped_count;
  state.entries += rows * state.columns.size();
}

}  // namespace

void prepare_samples(const PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  if (batch.schema->layout == Layout::entries)
    throw InputError{"principal components need whole rows, not entries in no order"};
  prepared.binding.reset();
  if (const auto binding = state.table_binding.for_rows(*batch.schema)) {
    prepare_table(state, *binding, batch, prepared);
    prepared.binding = binding;
  } else if (const auto features = state.feature_binding.for_rows(*batch.schema)) {
    prepare_sparse(state, *features, batch, prepared);
    prepared.binding = features;
  }
}

void admit_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  if (says_nothing(batch)) return;
  if (!state.stage) begin(state, *batch.schema);
  if (is_table(batch) == state.columns.empty())
    throw InputError{"tables and sparse rows cannot be mixed"};
  if (is_table(batch)) {
    admit_table(state, batch, prepared);
  } else {
    admit_sparse(state, batch, prepared);
  }
}

void apply_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  if (batch.records() + batch.empty_rows == 0) return;
  if (is_table(batch)) {
    apply_table(state, batch, prepared);
  } else {
    apply_sparse(state, batch, prepared);
  }
}

}  // namespace weir
