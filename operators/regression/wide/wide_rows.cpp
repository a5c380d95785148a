#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/operators/regression/intake/regression_intake.hpp>

namespace weir {
namespace {

constexpr std::uint64_t most_wide_columns = std::uint64_t{1} << 31U;

WideRows::Columns wide_columns_of(const Schema& schema, const RegressionOptions& options) {
  if (schema.labelled) return {};
  if (schema.width > most_wide_columns)
    throw InputError{fmt::format("a matrix [X y] can declare up to {} columns", most_wide_columns)};
  WideRows::Columns columns{.first = schema.first_id, .width = schema.width};
  for (std::size_t at = 0; at < schema.columns.size(); ++at) {
    if (schema.columns[at].name != numbered_column(at))
      columns.names[columns.first + at] = schema.columns[at].name;
  }
  const auto column_called = [&](const std::string& name) {
    if (schema.columns.empty() && !position_in_name(name))
      throw InputError{"there is no column " + quote(name) + "; they are called x1, x2 and so on"};
    return schema.columns.empty() ? Numbering::of(schema).id_of(name)
                                  : schema.first_id + find_column(schema.columns, name);
  };
  columns.target =
      options.target.empty() ? columns.first + columns.width - 1 : column_called(options.target);
  if (!options.weights.empty()) columns.weight = column_called(options.weights);
  if (columns.weight == columns.target)
    throw InputError{"the column of weights is not the target; name that with `target`"};
  return columns;
}

WideRows& begin_wide(RegressionState& state, const WideRows::Columns& columns) {
  if (!state.wide) {
    if (state.waiting) throw InputError{"its columns are not those of the entries beside it"};
    state.wide.emplace(WideRows{{state.own_bytes() / 2, state.scratch}, columns});
    state.is_wide = true;
  }
  if (state.wide->columns != columns)
    throw InputError{"its columns are not those of the rows before it"};
  return *state.wide;
}

void require_finite(const Batch& batch) {
  const auto bad = std::ranges::find_if_not(
      batch.entries, [](const Entry& entry) { return std::isfinite(entry.value); });
  if (bad == batch.entries.end()) return;
  const auto at = to_size(bad - batch.entries.begin());
  const bool in_rows = batch.schema->layout == Layout::sparse_rows;
  throw RecordError{
      in_rows ? to_size(std::ranges::upper_bound(batch.row_ends, at) - batch.row_ends.begin()) : at,
      "a value is missing or infinite, which a fit of this many columns cannot take"};
}

}  // namespace

std::string WideRows::Columns::name_of(std::uint64_t column) const {
  if (labelled()) return std::to_string(id_of(column));
  return names.contains(column) ? names.at(column) : numbered_column(column - first);
}

void WideRows::save(Snapshot& snapshot) const {
  store.save(snapshot);
  std::vector numbers{columns.first, columns.width, columns.target, columns.weight};
  std::vector<std::string> names;
  for (const auto& [column, name] : columns.names) {
    numbers.push_back(column);
    names.push_back(name);
  }
  snapshot.own("wide columns", std::move(numbers));
  snapshot.facts["wide names"] = std::move(names);
}

bool may_be_wide(const RegressionState& state) {
  return state.is_exact() && !state.spec.robust && state.options.features.empty() &&
         state.faded_rows == 0;
}

bool declares_too_many(const RegressionState& state, const Schema& schema) {
  return schema.layout != Layout::table && !schema.labelled && may_be_wide(state) &&
         (schema.width > most_wide_columns / 2 ||
          solver_bytes(schema.width + 1) > state.plan.working);
}

void encode_wide(const Batch& batch, Buffer<std::byte>& blocks) {
  require_finite(batch);
  if (!batch.schema->labelled) {
    if (batch.schema->layout != Layout::table) SampleStore::encode(batch, nullptr, blocks);
    return;
  }
  RowList rows;
  Buffer<Entry> row;
  for (std::size_t record = 0; record < batch.records(); ++record) {
    if (std::isinf(batch.values[record])) throw RecordError{record, "the label is infinite"};
    if (std::isnan(batch.values[record])) throw RecordError{record, "the label is missing"};
    row.assign(1, {record, 0, batch.values[record]});
    for (const Entry& entry : batch.sparse_row(record)) {
      if (entry.column >= WideRows::no_column - 1)
        throw RecordError{record, "an index is too large"};
      row.push_back({record, entry.column + 1, entry.value});
    }
    rows.add_row(record, row);
  }
  encode_rows(rows, blocks);
}

void admit_wide(RegressionState& state, const Batch& batch) {
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::table)
    throw InputError{"its format does not go with the sparse rows before it"};
  if (!state.wide || !state.wide->admitted || !state.wide->admitted->same_rows(schema)) {
    const WideRows::Columns columns = wide_columns_of(schema, state.options);
    if (schema.labelled) {
      admit_columns(state, batch.schema);
      if (state.design.numbering.offset_from(Numbering::of(schema)) != 0)
        throw InputError{"one input counts its features from 0 and the other from 1"};
    } else if (!state.wide) {
      if (state.design.kind != Design::Kind::empty)
        throw InputError{"its columns are not those of the rows before it"};
      state.design.define(Design::Kind::table, std::array{Column{columns.name_of(columns.target)}},
                          {}, state.spec);
    }
    begin_wide(state, columns).admitted = batch.schema;
  }
  const SampleStore& store = state.wide.value().store;
  if (store.entries().full()) store.throw_full("a fit of this many columns");
  require_few_empty_rows(batch);
  store.admit(batch);
}

void add_wide(RegressionState& state, const Batch& batch, Buffer<std::byte>& blocks) {
  WideRows& wide = state.wide.value();
  wide.store.append(batch, blocks);
  const Schema& schema = *batch.schema;
  if (schema.labelled) {
    for (const Entry& entry : batch.entries) state.design.numbering.include_id(entry.column);
  }
  if (schema.identity == 0) return;
  MatrixInputs::Input& input = state.matrices.find(schema.identity, schema.rows);
  input.rows = input.declared_rows;
  state.matrices.listed_targets +=
      to_size(std::ranges::count(batch.entries, wide.columns.target, &Entry::column));
}

void merge_wide(RegressionState& state, const Snapshot& other) {
  if (!other.arrays.contains("wide columns")) return;
  const auto& names = other.fact<std::vector<std::string>>("wide names");
  constexpr std::size_t fixed = 4;
  const auto numbers = other.array<std::uint64_t>("wide columns", fixed + names.size());
  WideRows::Columns columns{numbers[0], numbers[1], numbers[2], numbers[3]};
  Snapshot::expect(may_be_wide(state) && columns.width <= most_wide_columns, "wide columns");
  for (std::size_t at = 0; at < names.size(); ++at) columns.names[numbers[fixed + at]] = names[at];
  begin_wide(state, columns).store.merge(other, 0);
}

}  // namespace weir
