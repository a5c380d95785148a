#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/intake/two_sides.hpp>
#include <weir/operators/svd/svd_state.hpp>

namespace weir {
namespace {

using Form = MatrixShape::Form;

/// A batch of any layout, as a list of edges from rows to columns.
struct PreparedMatrix {
  bool ready = false;
  /// What it was made with. If the state has another by now, it is made again.
  std::shared_ptr<const void> binding;
  std::uint64_t row_offset = 0;

  Batch edges;
  std::any work;
};

const std::shared_ptr<const Schema>& edge_schema(bool named) {
  const auto make = [](bool with_names) {
    return std::make_shared<const Schema>(
        Schema{.symmetry = Symmetry::edge_list, .named = with_names, .bipartite = true});
  };
  static const std::array schemas{make(false), make(true)};
  return schemas.at(named ? 1 : 0);
}

void list_entries(const Batch& batch, Batch& edges) {
  require_room_for_sides(batch);
  edges.entries = batch.entries;
  edges.names = batch.names;
  const Symmetry symmetry = batch.schema->symmetry;
  if (symmetry == Symmetry::general || symmetry == Symmetry::edge_list) return;
  for (const Entry& entry : batch.entries) {
    if (entry.row != entry.column)
      edges.entries.push_back(
          {entry.column, entry.row, HalfRule::mirror(entry.value, symmetry).real()});
  }
}

void list_table(const RowBinding& binding, const Batch& batch, std::uint64_t offset, Batch& edges) {
  Screening screening;
  binding.screen(batch, screening);
  if (screening.dropped_count > 0) {
    const auto record = std::ranges::find(screening.dropped, 1) - screening.dropped.begin();
    throw RecordError{to_size(record), "a value in the column " + quote(screening.first_missing) +
                                           " is missing, and an SVD needs them all"};
  }
  RowList rows;
  list_rows(binding, batch, screening, rows);
  edges.entries.resize(rows.values.size());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t at = rows.begin_of(row); at < rows.ends[row]; ++at)
      edges.entries[at] = {offset + rows.ids[row], rows.columns[at], rows.values[at]};
  }
  edges.row_ends = rows.ends;
}

void list_sparse(const FeatureBinding& binding, const Batch& batch, std::uint64_t offset,
                 Batch& edges) {
  const bool by_rows = batch.schema->layout == Layout::sparse_rows;
  const bool numbered = has_row_ids(*batch.schema);
  edges.entries.resize(batch.entries.size());
  edges.row_ends = batch.row_ends;
  for (std::size_t record = 0, at = 0; record < batch.records(); ++record) {
    for (; at < (by_rows ? batch.row_ends[record] : record + 1); ++at) {
      const Entry& entry = batch.entries[at];
      if (!std::isfinite(entry.value))
        throw RecordError{record, "a value is missing or infinite, and an SVD needs them all"};
      if (entry.column >> 63U != 0) throw RecordError{record, "ids must be below 2^63"};
      edges.entries[at] = {offset + (numbered ? entry.row : record), binding.id_of(entry.column),
                           entry.value};
    }
  }
}

void prepare_with(const SvdState& state, const Batch& batch, std::uint64_t offset,
                  PreparedMatrix& prepared) {
  const Schema& schema = *batch.schema;
  Batch& edges = prepared.edges;
  edges.clear();
  edges.schema = edge_schema(schema.named);
  prepared.ready = false;
  prepared.binding.reset();
  prepared.row_offset = offset;
  if (MatrixShape::form_of(schema) == Form::entries) {
    list_entries(batch, edges);
  } else if (const auto table = state.table_binding.for_rows(schema)) {
    list_table(*table, batch, offset, edges);
    prepared.binding = table;
  } else if (const auto features = state.feature_binding.for_rows(schema)) {
    list_sparse(*features, batch, offset, edges);
    prepared.binding = features;
  } else {
    return;
  }
  state.dilation.prepare(edges, prepared.work);
  prepared.ready = true;
}

/// Where a batch's rows begin in its input, if they have no ids.
std::uint64_t first_row_of(const Batch& batch) {
  return has_row_ids(*batch.schema) ? 0 : batch.first_record;
}

MatrixShape shape_of(const Schema& schema) {
  MatrixShape shape{.form = MatrixShape::form_of(schema),
                    .edge_list = schema.symmetry == Symmetry::edge_list,
                    .numbering = Numbering::of(schema)};
  if (shape.form == Form::entries) shape.declared_rows = schema.rows;
  if (schema.labels) shape.column_names = schema.labels->columns;
  if (shape.form != Form::table) return shape;
  for (const Column& column : schema.columns)
    (column.categorical ? shape.ignored_columns : shape.column_names).push_back(column.name);
  if (shape.column_names.empty()) throw InputError{"it has no numeric column"};
  shape.numbering = {0, true, shape.column_names.size()};
  return shape;
}

/// Returns the binding that the batch needs, if any.
std::shared_ptr<const void> bind(SvdState& state, const std::shared_ptr<const Schema>& schema) {
  if (auto table = state.table_binding.for_rows(*schema)) return table;
  if (auto features = state.feature_binding.for_rows(*schema)) return features;
  MatrixShape& shape = state.shape;
  MatrixShape own = shape_of(*schema);
  const bool is_first = shape.form == Form::unknown;
  if (own.form == Form::sparse_rows && (is_first || shape.form == own.form)) {
    if (is_first) include_shape(shape, own);
    const auto binding =
        std::make_shared<const FeatureBinding>(schema, shape.numbering, shape.column_names);
    state.feature_binding.set(binding);
    return binding;
  }
  // A later table may order its columns differently.
  const bool by_name = own.form == Form::table && shape.form == own.form;
  if (by_name && own.column_names.size() == shape.column_names.size())
    own.column_names = shape.column_names;
  include_shape(shape, own);
  if (own.form == Form::entries) return nullptr;
  std::vector<Variable> variables;
  variables.reserve(shape.column_names.size());
  for (const std::string& name : shape.column_names) variables.push_back({name});
  const auto binding =
      std::make_shared<const RowBinding>(schema, RowSelection{.numbers = variables});
  state.table_binding.set(binding);
  return binding;
}

}  // namespace

void prepare_matrix(const SvdState& state, const Batch& batch, std::any& work) {
  if (batch.schema->complex) throw InputError{"an SVD needs a real matrix"};
  prepare_with(state, batch, state.row_offset + first_row_of(batch), work_of<PreparedMatrix>(work));
}

void admit_matrix(SvdState& state, const Batch& batch, std::any& work) {
  auto& prepared = work_of<PreparedMatrix>(work);
  if (says_nothing(batch)) {
    prepared.ready = false;
    return;
  }
  const std::shared_ptr<const void> binding = bind(state, batch.schema);
  if (state.shape.stacks()) {
    const std::uint64_t offset = state.shape.samples.offset_of(batch);
    state.row_offset = offset - first_row_of(batch);
    if (!prepared.ready || prepared.binding != binding || prepared.row_offset != offset)
      prepare_with(state, batch, offset, prepared);
  }
  state.dilation.admit(prepared.edges, prepared.work);
}

void apply_matrix(SvdState& state, const Batch& batch, std::any& work) {
  auto& prepared = work_of<PreparedMatrix>(work);
  if (!prepared.ready) return;
  MatrixShape& shape = state.shape;
  if (shape.stacks() && shape.samples.add(batch)) {
    each_name_block(*batch.schema, prepared.row_offset,
                    [&](const Block& names) { state.dilation.add_names(names); });
  }
  if (shape.form == Form::sparse_rows && !prepared.edges.entries.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(prepared.edges.entries, {}, &Entry::column);
    shape.numbering.include_id(lowest.column);
    shape.numbering.include_id(highest.column);
  }
  state.dilation.apply(prepared.edges, prepared.work);
}

}  // namespace weir
