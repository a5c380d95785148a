#include <algorithm>

#include <weir/operators/regression/regression_state.hpp>

namespace weir {
namespace {

void add_to_cluster(RegressionState& state, const Batch& batch, std::size_t record) {
  const std::string name = state.encoder.cluster(batch);
  try {
    if (!state.clusters.knows(name)) state.fit_design();
  } catch (const BudgetError& error) {
    --state.panel.rows;
    throw RecordError{record, error.what()};
  }
  state.clusters.add(name, state.panel, state.design.slots.size());
}

void add_rows(RegressionState& state, const Batch& batch) {
  const std::size_t records = batch.records();
  // A header's word alone must not keep the pass busy for hours.
  if (batch.empty_rows > 1'000'000 + 100 * (state.rows + records))
    throw InputError{"nearly all of its declared rows have no entry"};
  std::size_t record = 0;
  if (state.encoder.encode_sparse(batch, state.sparse_panel)) {
    if (!state.bank) state.sums.gram.grow(state.design.slots.size());
    state.bank ? state.bank->add(state.sparse_panel, state.rows, batch.input)
               : state.sums.gram.add(state.sparse_panel);
    state.rows += record = records;
  }
  while (record < records + batch.empty_rows) {
    if (const PlainRows plain =
            state.encoder.plain_rows(batch, record, state.bank ? records : state.panel.room());
        plain.rows > 0) {
      if (state.bank) state.drain(batch.input);
      state.bank ? state.bank->add(plain, state.rows, batch.input) : state.panel.append(plain);
      state.rows += plain.rows;
      record += plain.rows;
    } else if (state.encoder.encode(batch, record++, state.panel) == RowEncoder::Outcome::taken) {
      if (!state.options.cluster.empty()) add_to_cluster(state, batch, record - 1);
      ++state.rows;
    } else {
      ++state.dropped_rows;
    }
    if (state.panel.full()) state.drain(batch.input);
  }
}

void add_entries(RegressionState& state, SketchBank& bank, const Batch& batch) {
  bank.add(batch, state.encoder.column_slots());
  state.entries += batch.entries.size();
  state.declared_rows = std::max(state.declared_rows, batch.schema->rows);
  // The column of ones grows with the entries, and not on the header's word.
  const std::uint64_t justified =
      std::max(state.rows, std::min(state.declared_rows, 1'000'000 + 4 * state.entries));
  bank.add_ones(std::exchange(state.rows, justified), justified, 1);
}

void admit(RegressionState& state, const Batch& batch) {
  const Schema& schema = *batch.schema;
  const RegressionOptions& options = state.options;
  if (schema.layout == Layout::entries) {
    if (options.method == RegressionMethod::exact)
      throw InputError{
          "the exact method needs whole rows; --method stacked takes entries in any order"};
    if (schema.symmetry != Symmetry::general || schema.complex)
      throw InputError{"[X y] must be a real, general matrix"};
    if (!options.weights.empty() || options.partition_by_input) {
      throw InputError{"entries in no order cannot be weighted or partitioned by file"};
    }
  } else if (schema.layout == Layout::sparse_rows && !schema.labelled &&
             std::exchange(state.grouped_input, batch.input).value_or(batch.input) != batch.input) {
    throw InputError{
        "the entries of several inputs add up, so their rows are not grouped; use --method "
        "stacked"};
  }
}

}  // namespace

void add_batch(RegressionState& state, const Batch& batch) {
  admit(state, batch);
  // A header alone says nothing of types.
  if (batch.records() + batch.empty_rows == 0 && batch.schema->layout != Layout::entries) return;
  state.encoder.begin(batch);
  if (!state.bank) {
    add_rows(state, batch);
    return;
  }
  try {
    batch.schema->layout == Layout::entries ? add_entries(state, *state.bank, batch)
                                            : add_rows(state, batch);
  } catch (const RecordError&) {
    state.drain(batch.input);
    throw;
  }
  state.drain(batch.input);
}

}  // namespace weir
