#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/pca/pca_state.hpp>
#include <weir/operators/shift.hpp>

namespace weir {
namespace {

void begin(PcaState& state, const Schema& schema) {
  const bool table = schema.layout == Layout::table;
  for (const std::string& name : table ? state.options.features : std::vector<std::string>{}) {
    state.columns.push_back(schema.columns[find_column(schema.columns, name)].name);
  }
  for (const Column& column :
       state.options.features.empty() ? std::span{schema.columns} : std::span<const Column>{}) {
    (column.categorical ? state.ignored_columns : state.columns).push_back(column.name);
  }
  if (table && state.columns.empty()) throw InputError{"it has no numeric column"};
  if (std::set(state.columns.begin(), state.columns.end()).size() < state.columns.size())
    throw InputError{"a feature is named twice"};
  state.first_id = schema.first_id;
  if (state.options.method == EigenMethod::sketch) {
    state.stage = hold_sketch(state.options);
  } else {
    state.stage = table && state.columns.size() <= most_covariance_features(state.plan)
                      ? hold_covariance(state.options)
                      : hold_rows(state.options);
  }
}

std::vector<Index> bind(const PcaState& state, const Schema& schema) {
  const ColumnFinder finder{schema.columns};
  std::vector<Index> bound;
  bound.reserve(state.columns.size());
  for (const std::string& name : state.columns) bound.push_back(to_index(finder.find(name, false)));
  return bound;
}

void choose_table_shifts(PcaState& state, const Batch& batch, const std::vector<Index>& places) {
  const std::vector<Column>& columns = batch.schema->columns;
  for (std::size_t at = 0; at < places.size(); ++at) {
    const auto column = to_size(places[at]);
    ShiftSample sample;
    for (std::size_t row = 0; row < batch.records() && sample.size() < ShiftSample::rows; ++row)
      sample.add(batch.table()[row * columns.size() + column]);
    state.shifts[state.key_of(state.columns[at])] = columns[column].origin + sample.median();
  }
}

void add_table(PcaState& state, const Batch& batch) {
  const std::vector<Column>& columns = batch.schema->columns;
  TableBinding& binding = state.binding;
  if (!binding.schema || !binding.schema->same_rows(*batch.schema) || state.rows == 0) {
    binding = {.places = bind(state, *batch.schema)};
    if (state.rows == 0 && state.options.center) choose_table_shifts(state, batch, binding.places);
    binding.offsets.resize(std::ssize(binding.places));
    for (std::size_t at = 0; at < binding.places.size(); ++at) {
      const auto shift =
          state.shifts.find(binding.keys.emplace_back(state.key_of(state.columns[at])));
      binding.offsets(to_index(at)) = columns[to_size(binding.places[at])].origin -
                                      (shift == state.shifts.end() ? 0 : shift->second);
    }
    binding.schema = batch.schema;
  }
  Vector values(binding.offsets.size());
  for (std::size_t row = 0; row < batch.records(); ++row) {
    const double* const cells = batch.table().data() + row * columns.size();
    for (Index at = 0; at < values.size(); ++at)
      values(at) = cells[binding.places[to_size(at)]] + binding.offsets(at);
    if (!std::isfinite(values.sum())) {
      const auto infinite =
          std::ranges::find_if(values, [](double value) { return std::isinf(value); });
      if (infinite != values.end())
        throw RecordError{row,
                          fmt::format("column {} is infinite",
                                      quote(state.columns[to_size(infinite - values.begin())]))};
      if (values.hasNaN()) {
        ++state.dropped_rows;
        continue;
      }
    }
    try {
      while (!state.stage->add_dense(binding.keys, values)) state.advance();
    } catch (const BudgetError& error) {
      throw RecordError{row, error.what()};
    }
    ++state.rows;
    state.entries += to_size(values.size());
  }
}

/// Only a feature that is in every row, far from zero, is shifted. Rows stay sparse that way.
void choose_sparse_shifts(PcaState& state, const Batch& batch,
                          const std::set<std::uint64_t>& wanted) {
  const std::size_t rows = std::min(batch.records(), ShiftSample::rows);
  std::map<std::uint64_t, ShiftSample> samples;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Entry& entry : batch.sparse_row(row)) {
      if (wanted.empty() || wanted.contains(entry.column)) samples[entry.column].add(entry.value);
    }
  }
  for (const auto& [id, sample] : samples) {
    const double size = std::abs(sample.median());
    if (sample.size() == rows && sample.highest() - sample.lowest() < size / 100 &&
        (rows > 4 || size > 1000))
      state.shifts[state.keys.key(id)] = sample.median();
  }
}

void add_sparse_rows(PcaState& state, const Batch& batch) {
  const Schema& schema = *batch.schema;
  if (state.width > 0 && schema.width > 0 && state.width != schema.width) {
    throw InputError{fmt::format("it has {} features where the inputs before it have {}",
                                 schema.width, state.width)};
  }
  state.width = std::max(state.width, schema.width);
  std::set<std::uint64_t> wanted;
  for (const std::string& name : state.options.features) wanted.insert(feature_id(name));
  if (state.rows == 0 && state.options.center) choose_sparse_shifts(state, batch, wanted);
  std::vector<Entry> sorted;
  std::vector<Feature> features;
  for (std::size_t row = 0; row < batch.records(); ++row) {
    sorted.assign(batch.sparse_row(row).begin(), batch.sparse_row(row).end());
    combine_row_repeats(sorted);
    features.clear();
    bool missing = false;
    for (const Entry& entry : sorted) {
      if (entry.value == 0 || !(wanted.empty() || wanted.contains(entry.column))) continue;
      if (std::isinf(entry.value))
        throw RecordError{row, fmt::format("feature {} is infinite", entry.column)};
      missing |= std::isnan(entry.value);
      features.push_back({state.keys.key(entry.column), entry.value});
    }
    add_offsets(features, state.shifts, -1);
    try {
      if (!missing) state.add(features);
    } catch (const BudgetError& error) {
      throw RecordError{row, error.what()};
    }
    ++(missing ? state.dropped_rows : state.rows);
    state.entries += sorted.size();
  }
  // Without shifts, a row of zeros adds to nothing but the count.
  features.clear();
  add_offsets(features, state.shifts, -1);
  if (!features.empty() && batch.empty_rows > 1'000'000 + 100 * state.rows)
    throw InputError{"nearly all of its declared rows have no entry"};
  for (std::uint64_t row = 0; !features.empty() && row < batch.empty_rows; ++row)
    state.add(features);
  state.rows += batch.empty_rows;
}

}  // namespace

void add_batch(PcaState& state, const Batch& batch) {
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::entries)
    throw InputError{"principal components need whole rows, not entries in no order"};
  if (batch.records() + batch.empty_rows == 0) return;
  if (!state.stage) begin(state, schema);
  if ((schema.layout == Layout::table) == state.columns.empty())
    throw InputError{"tables and sparse rows cannot be mixed"};
  schema.layout == Layout::table ? add_table(state, batch) : add_sparse_rows(state, batch);
}

}  // namespace weir
