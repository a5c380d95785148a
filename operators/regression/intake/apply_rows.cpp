#include <algorithm>

#include <weir/operators/regression/intake/keep_rows.hpp>

namespace weir {
namespace {

// The column of ones grows with the entries, and not on the word of a header.
constexpr std::uint64_t rows_on_trust = 1'000'000;
constexpr std::uint64_t rows_per_entry = 4;

void add_entries(RegressionState& state, SketchBank& bank, const Batch& batch,
                 const RowBinding& binding) {
  const std::uint64_t identity = state.options.add_entries == true ? 0 : batch.schema->identity;
  MatrixInputs::Input& input = state.matrices.find(identity, batch.schema->rows);
  state.matrices.listed_targets += bank.add(batch, binding, identity);
  state.entries += batch.entries.size();
  const std::uint64_t justified =
      std::clamp(rows_on_trust + rows_per_entry * state.entries, input.rows, input.declared_rows);
  bank.add_ones(identity, input.rows, justified, 1);
  state.rows += justified - std::exchange(input.rows, justified);
}

/// Gives the rows that the records from `first` to `end` have just put in the panel their levels,
/// and adds them to their clusters.
void finish_rows(RegressionState& state, const Batch& batch, const PreparedRows& prepared,
                 std::span<const std::size_t> clusters, std::size_t first, std::size_t end,
                 Index row) {
  Panel& panel = state.panel;
  for (std::size_t record = first; record < end; ++record) {
    if (!prepared.screening.is_usable(record)) continue;
    set_levels(batch, prepared, record, panel, row);
    if (!clusters.empty())
      state.clusters.add(clusters[prepared.cluster_of_record[std::min(record, batch.records())]],
                         panel, row, state.design.slots.size());
    ++row;
  }
}

void add_through_panel(RegressionState& state, const Batch& batch, const PreparedRows& prepared,
                       std::size_t record) {
  const RowBinding& binding = *prepared.binding;
  const bool only_numbers = binding.text_columns().empty() && prepared.clusters.empty();
  std::vector<std::size_t> clusters;
  clusters.reserve(prepared.clusters.size());
  for (const auto& cluster : prepared.clusters)
    clusters.push_back(state.clusters.place_of(cluster.second));
  while (record < batch.records() + batch.empty_rows) {
    // A sketch reads rows where they lie.
    const PlainRows plain =
        state.bank && only_numbers
            ? binding.plain_rows(batch, prepared.screening, record, batch.records())
            : PlainRows{};
    if (state.bank && plain.rows > 0) {
      state.drain(batch.input);
      state.bank->add(plain, state.rows, batch.input);
      state.rows += plain.rows;
      record += plain.rows;
      continue;
    }
    const Index before = state.panel.rows;
    const std::size_t next = binding.append(batch, prepared.screening, record, state.panel);
    if (!only_numbers) finish_rows(state, batch, prepared, clusters, record, next, before);
    state.rows += to_size(state.panel.rows - before);
    record = next;
    if (state.panel.full()) state.drain(batch.input);
  }
  if (state.bank) state.drain(batch.input);
}

void add_narrow(RegressionState& state, const Batch& batch, PreparedRows& prepared) {
  const RowBinding& binding = *prepared.binding;
  const std::size_t rows = batch.records() + batch.empty_rows - prepared.screening.dropped_count;
  const auto plain_products = [&]() -> const Matrix& {
    if (!prepared.products) prepared.products = batch_products(binding, batch, prepared.screening);
    return *prepared.products;
  };
  const bool plain = state.sums.add_if_sound(rows, binding.slots(), state.design, plain_products);
  state.wants_extended = !plain;
  state.rows += rows;
  if (plain) return;
  if (!prepared.extended_products)
    prepared.extended_products = extended_batch_products(binding, batch, prepared.screening);
  state.sums.gram.add(*prepared.extended_products);
}

void add_sparse(RegressionState& state, const Batch& batch, const PreparedRows& prepared) {
  if (state.bank) {
    state.bank->add(prepared.sparse, state.rows, batch.input);
  } else {
    state.sums.gram.grow(state.design.slots.size());
    state.sums.gram.add(prepared.sparse);
  }
  state.rows += prepared.sparse.rows();
  add_through_panel(state, batch, prepared, batch.records());
}

}  // namespace

void apply_rows(RegressionState& state, const Batch& batch, PreparedRows& prepared) {
  state.slots_before_batch.reset();
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::entries) {
    add_entries(state, state.bank.value(), batch, *prepared.binding);
    return;
  }
  if (batch.records() + batch.empty_rows == 0) return;
  if (state.keeps_rows) keep_rows(state, batch, prepared);
  if (state.spec.effects > 0) {
    if (state.group_means) add_to_group_means(state, batch, prepared);
    state.rows += batch.records() - prepared.screening.dropped_count;
  } else if (prepared.is_narrow) {
    add_narrow(state, batch, prepared);
  } else if (prepared.is_sparse) {
    add_sparse(state, batch, prepared);
  } else {
    add_through_panel(state, batch, prepared, 0);
  }
  state.dropped_rows += prepared.screening.dropped_count;
  if (state.first_missing.empty()) state.first_missing = prepared.screening.first_missing;
  if (schema.identity == 0) return;
  MatrixInputs::Input& input = state.matrices.find(schema.identity, schema.rows);
  input.rows = input.declared_rows;
  state.matrices.listed_targets += batch.records();
}

}  // namespace weir
