#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/pca/pca_intake.hpp>

namespace weir {
namespace {

constexpr std::size_t most_preview_rows = 2000;

bool is_table(const Batch& batch) { return batch.schema->layout == Layout::table; }

void choose_columns(PcaState& state, const Schema& schema) {
  std::vector<std::string> columns;
  std::vector<std::string> ignored;
  const ColumnFinder finder{schema.columns};
  columns.reserve(state.options.features.size());
  for (const std::string& name : state.options.features)
    columns.push_back(schema.columns[finder.find(name, false)].name);
  if (state.options.features.empty()) {
    for (const Column& column : schema.columns)
      (column.categorical ? ignored : columns).push_back(column.name);
  }
  if (columns.empty()) throw InputError{"it has no numeric column"};
  if (std::set<std::string_view>(columns.begin(), columns.end()).size() < columns.size())
    throw InputError{"a feature is named twice"};
  state.name_columns(std::move(columns));
  state.ignored_columns = std::move(ignored);
}

void begin(PcaState& state, const Schema& schema) {
  const bool table = schema.layout == Layout::table;
  if (table) choose_columns(state, schema);
  state.numbering = Numbering::of(schema);
  state.guessed = schema.typing == Schema::Typing::guessed;
  if (!table && schema.labels) state.feature_names = schema.labels->columns;
  state.stage.reset();
  const bool sums_suffice = table && state.covariance_fits() && state.need_for_rows().empty();
  if (state.options.method == EigenMethod::sketch || sums_suffice) {
    state.begin_sums();
  } else {
    state.keep_rows();
  }
}

void start_over(PcaState& state, const Schema& schema) {
  state.kept.reset();
  state.keeps_rows = false;
  begin(state, schema);
  state.earlier_dropped_rows = state.dropped_rows += std::exchange(state.rows, 0);
  state.entries = 0;
  state.faded_rows = 0;
  state.shifts.clear();
  state.first_rows.reset();
  state.totalled_columns = 0;
}

const Batch& table_of(const Batch& batch, const PreparedSamples& prepared) {
  return prepared.transformed.schema ? prepared.transformed : batch;
}

void transform_table(const PcaState& state, const RowBinding& binding, const Batch& batch,
                     PreparedSamples& prepared) {
  prepared.transformed.clear();
  const Preprocessing steps = state.table_steps();
  if (!steps.changes_values()) return;
  prepared.transformed = batch;
  steps.apply(prepared.transformed, [&](std::uint64_t column) { return binding.uses(column); });
}

void prepare_table(const PcaState& state, const RowBinding& binding, const Batch& batch,
                   PreparedSamples& prepared) {
  transform_table(state, binding, batch, prepared);
  const Batch& table = table_of(batch, prepared);
  binding.screen(table, prepared.screening);
  prepared.products.reset();
  prepared.for_store = state.keeps_rows;
  if (prepared.for_store) {
    RowList rows;
    list_rows(binding, table, prepared.screening, rows);
    prepared.blocks.clear();
    encode_rows(rows, prepared.blocks);
    prepared.dropped_rows = prepared.screening.dropped_count;
    prepared.has_missing = prepared.dropped_rows > 0;
  } else if (binding.slots() <= most_prepared_slots &&
             state.options.method != EigenMethod::sketch) {
    prepared.products = batch_products(binding, table, prepared.screening);
  }
}

/// Until there is a row, each batch may choose the shifts.
std::shared_ptr<const RowBinding> bind_table(PcaState& state, const Batch& batch,
                                             PreparedSamples& prepared) {
  if (state.table_steps().totals_all_columns())
    state.include_totalled_columns(numeric_columns(*batch.schema));
  std::vector<Variable> variables;
  variables.reserve(state.columns.size());
  const Resolution known = state.resolution();
  for (const std::string& name : state.columns)
    variables.push_back({name, known.shift(variables.size())});
  // Dispersions are those of the values themselves.
  const bool chooses_shifts =
      state.rows == 0 && state.options.center && state.options.variable == 0;
  const RowBinding unshifted{batch.schema, {.numbers = variables}};
  if (chooses_shifts) {
    transform_table(state, unshifted, batch, prepared);
    unshifted.choose_shifts(table_of(batch, prepared), variables);
  }
  unshifted.note_rounding(variables);
  for (std::size_t at = 0; at < variables.size(); ++at) {
    const std::uint64_t key = state.column_keys[at];
    if (chooses_shifts) state.shifts[key] = variables[at].shift;
    if (variables[at].exact_origin) state.roundings[key] = 0;
    if (variables[at].rounding > 0) state.roundings[key] = variables[at].rounding;
  }
  return std::make_shared<const RowBinding>(batch.schema, RowSelection{.numbers = variables});
}

/// What can be told of a value without the rest of its row.
void check_loose_entries(const SparseBinding& binding, const Batch& batch) {
  const Preprocessing& steps = binding.steps.preprocessing;
  const Selection& selection = binding.steps.features;
  const bool by_rows = batch.schema->layout == Layout::sparse_rows;
  for (std::size_t record = 0, at = 0; record < batch.records(); ++record) {
    for (; at < (by_rows ? batch.row_ends[record] : record + 1); ++at) {
      const Entry& entry = batch.entries[at];
      if (!selection.takes_all() &&
          selection.place_of(binding.features.id_of(entry.column)) == KeyIndex::absent)
        continue;
      if (std::isinf(entry.value)) throw RecordError{record, "the value is infinite"};
      if (steps.log1p && !steps.normalize) require_logarithm(record, entry.value);
    }
  }
}

void prepare_sparse(const PcaState& state, const SparseBinding& binding, const Batch& batch,
                    PreparedSamples& prepared) {
  std::uint64_t lowest = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t largest = 0;
  // Values outside this range may be faults, which the steps will tell.
  const double least =
      binding.steps.preprocessing.log1p ? 0 : std::numeric_limits<double>::lowest();
  std::size_t unusual = 0;
  for (const Entry& entry : batch.entries) {
    lowest = std::min(lowest, entry.column);
    largest = std::max(largest, entry.column);
    unusual += entry.value >= least && entry.value <= std::numeric_limits<double>::max() ? 0 : 1;
  }
  if (const Schema& schema = *batch.schema;
      schema.width > 0 && !batch.entries.empty() &&
      (lowest < schema.first_id || largest - schema.first_id >= schema.width))
    throw InputError{fmt::format("it has features beyond the {} that it declares", schema.width)};
  prepared.lowest_id = batch.entries.empty() ? 0 : binding.features.id_of(lowest);
  prepared.largest_id = batch.entries.empty() ? 0 : binding.features.id_of(largest);
  prepared.for_store = state.keeps_rows;
  prepared.dropped_rows = 0;
  if (!has_whole_rows(batch)) {
    if (unusual > 0) check_loose_entries(binding, batch);
  } else if (!prepared.for_store || unusual > 0) {
    RowList rows = numbered_rows(batch, binding.features);
    prepared.samples.assign(rows, binding.steps, state);
    prepared.dropped_rows = prepared.samples.dropped.size();
  }
  if (!prepared.for_store) return;
  const auto is_missing = [](const Entry& entry) { return std::isnan(entry.value); };
  prepared.has_missing = unusual > 0 && std::ranges::any_of(batch.entries, is_missing);
  SampleStore::encode(batch, &binding.features, prepared.blocks);
}

void admit_sparse(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  if (!state.kept && !has_whole_rows(batch)) throw_ungrouped(batch);
  std::shared_ptr<const SparseBinding> binding = state.sparse_binding.for_rows(*batch.schema);
  if (!binding) {
    FeatureBinding features{batch.schema, state.numbering, state.feature_names};
    binding = std::make_shared<const SparseBinding>(
        SparseBinding{std::move(features), state.sample_steps()});
    state.sparse_binding.set(binding);
  }
  if (prepared.binding != binding || prepared.for_store != state.keeps_rows)
    prepare_sparse(state, *binding, batch, prepared);
  prepared.binding = binding;

  const Numbering& numbering = state.numbering;
  const auto is_outside = [&](std::uint64_t id) {
    return id - numbering.first_id >= numbering.width;
  };
  if (numbering.width > 0 && !batch.entries.empty() &&
      (is_outside(prepared.lowest_id) || is_outside(prepared.largest_id)))
    throw InputError{
        fmt::format("it has features beyond the {} of the inputs before it", numbering.width)};
  if (state.kept) return;
  if (!state.shifts.empty()) require_few_empty_rows(batch);
  std::vector<std::uint64_t> keys;
  if (state.must_stay_exact())
    std::ranges::transform(prepared.samples.features, std::back_inserter(keys), &Feature::key);
  state.require_room(keys);
}

void admit_table(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  std::shared_ptr<const RowBinding> binding = state.table_binding.for_rows(*batch.schema);
  if (!binding && state.guessed &&
      overrules_guess(*batch.schema, state.ignored_columns, state.rows))
    start_over(state, *batch.schema);
  if (!binding || state.rows == 0)
    state.table_binding.set(binding = bind_table(state, batch, prepared));
  if (prepared.binding != binding || prepared.for_store != state.keeps_rows)
    prepare_table(state, *binding, batch, prepared);
  prepared.binding = binding;
}

void sum_table(PcaState& state, const Batch& batch, const PreparedSamples& prepared) {
  const Stage::Table table{state.column_keys,
                           *std::static_pointer_cast<const RowBinding>(prepared.binding),
                           table_of(batch, prepared), prepared.screening,
                           prepared.products ? &*prepared.products : nullptr};
  for (std::size_t record = state.stage->add_table(table, 0); record < batch.records();) {
    state.advance();
    record = state.stage->add_table(table, record);
  }
  state.rows += batch.records() - prepared.screening.dropped_count;
  state.dropped_rows += prepared.screening.dropped_count;
}

void keep(PcaState& state, SampleStore& kept, const Batch& batch, PreparedSamples& prepared) {
  kept.append(batch, prepared.blocks);
  state.has_missing |= prepared.has_missing;
  state.dropped_rows += prepared.dropped_rows;
  state.rows = kept.numbers().rows() - (state.dropped_rows - state.earlier_dropped_rows);
}

/// Rows that outgrow memory give way to a covariance that is sure to fit, unless a file may yet
/// turn out to list them in no order.
void make_room(PcaState& state, const SampleStore& kept, const Schema& schema) {
  const bool width_is_known = state.numbering.width > 0 || !state.options.features.empty();
  const bool sums_will_do = width_is_known && state.covariance_fits() && !has_row_ids(schema) &&
                            state.need_for_rows().empty() && kept.has_whole_rows();
  if (kept.entries().full() ||
      (sums_will_do && kept.entries().totals().bytes > PcaState::store_bytes(state.plan) / 2))
    give_up_rows(state, state.plan.state / 2);
}

}  // namespace

void prepare_samples(const PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  prepared.binding.reset();
  if (const auto binding = state.table_binding.for_rows(*batch.schema)) {
    prepare_table(state, *binding, batch, prepared);
    prepared.binding = binding;
  } else if (const auto sparse = state.sparse_binding.for_rows(*batch.schema)) {
    prepare_sparse(state, *sparse, batch, prepared);
    prepared.binding = sparse;
  }
}

void admit_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  prepared.admitted =
      !says_nothing(batch) || (batch.last && state.kept && has_row_ids(*batch.schema));
  if (!prepared.admitted) return;
  if (!state.started()) begin(state, *batch.schema);
  if (is_table(batch) == state.columns.empty())
    throw InputError{"tables and sparse rows cannot be mixed"};
  if (state.kept) make_room(state, *state.kept, *batch.schema);
  if (state.kept) state.kept->admit(batch);
  if (is_table(batch)) {
    admit_table(state, batch, prepared);
  } else {
    admit_sparse(state, batch, prepared);
  }
}

void apply_samples(PcaState& state, const Batch& batch, PreparedSamples& prepared) {
  if (!prepared.admitted) return;
  if (state.kept) {
    keep(state, *state.kept, batch, prepared);
  } else if (!is_table(batch)) {
    sum_samples(state, prepared.samples, batch.records() + batch.empty_rows);
  } else if (batch.records() > 0) {
    sum_table(state, batch, prepared);
  }
  if (is_table(batch)) {
    state.entries += (batch.records() - prepared.screening.dropped_count) * state.columns.size();
  } else if (!batch.entries.empty()) {
    state.entries += batch.entries.size();
    state.numbering.include_id(prepared.lowest_id);
    state.numbering.include_id(prepared.largest_id);
  }
  if (state.options.preview && !state.first_rows && batch.records() > 0 && has_whole_rows(batch)) {
    state.first_rows = batch;
    static_cast<void>(state.first_rows->own_table());
    state.first_rows->truncate(std::min(batch.records(), most_preview_rows));
  }
}

}  // namespace weir
