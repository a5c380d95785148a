#include <algorithm>

#include <weir/operators/svd/svd_state.hpp>

namespace weir {

MatrixShape::Form MatrixShape::form_of(const Schema& schema) {
  if (schema.layout == Layout::table) return Form::table;
  // Files with names for their rows have rows of their own, in whatever order they list them.
  return schema.layout == Layout::entries && !schema.labels ? Form::entries : Form::sparse_rows;
}

IdRange MatrixShape::rows() const {
  if (stacks()) return {samples.first_id(), samples.size()};
  return {numbering.first_id, declared_rows};
}

IdRange MatrixShape::columns() const { return {numbering.first_id, numbering.width}; }

void MatrixShape::save(Snapshot& snapshot) const {
  snapshot.facts.insert({{"form", static_cast<std::uint64_t>(form)},
                         {"edge list", std::uint64_t{edge_list}},
                         {"declared rows", declared_rows},
                         {"columns", column_names},
                         {"ignored columns", ignored_columns}});
  samples.save(snapshot);
  numbering.save(snapshot, "column ");
}

MatrixShape MatrixShape::load(const Snapshot& snapshot) {
  using Names = std::vector<std::string>;
  Snapshot::expect(snapshot.fact("form") <= static_cast<std::uint64_t>(Form::sparse_rows), "form");
  MatrixShape shape{static_cast<Form>(snapshot.fact("form")), snapshot.fact("edge list") != 0,
                    snapshot.fact("declared rows"),           SampleNumbers::load(snapshot),
                    Numbering::load(snapshot, "column "),     snapshot.fact<Names>("columns"),
                    snapshot.fact<Names>("ignored columns")};
  Snapshot::expect(shape.column_names.empty() || shape.column_names.size() == shape.numbering.width,
                   "columns");
  return shape;
}

void include_shape(MatrixShape& shape, const MatrixShape& other) {
  if (other.form == MatrixShape::Form::unknown) return;
  if (shape.form == MatrixShape::Form::unknown) {
    shape = other;
    shape.samples = {};
    return;
  }
  if (shape.form != other.form)
    throw InputError{"lists of entries, tables and sparse rows cannot be mixed"};
  if (shape.column_names != other.column_names)
    throw InputError{"its columns are not those of the data before it"};
  const bool both_declared = shape.numbering.width > 0 && other.numbering.width > 0;
  if ((both_declared || shape.stacks()) && shape.numbering.offset_from(other.numbering) != 0)
    throw InputError{"one input counts from 0 and another from 1, so they do not go together"};
  if (both_declared && shape.stacks() && shape.numbering.width != other.numbering.width)
    throw InputError{"its number of columns is not that of the data before it"};
  if (shape.numbering.width == 0 && other.numbering.width > 0)
    shape.numbering.first_id = other.numbering.first_id;
  shape.numbering.include(other.numbering);
  shape.edge_list |= other.edge_list;
  shape.declared_rows = std::max(shape.declared_rows, other.declared_rows);
}

}  // namespace weir
