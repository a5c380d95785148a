#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/regression/intake/regression_intake.hpp>

namespace weir {
namespace {

// With scratch, little memory is needed. The sums may take the rest.
constexpr std::size_t most_waiting_bytes = 32_MiB;

std::shared_ptr<const Schema> as_rows(const Schema& schema) {
  return std::make_shared<const Schema>(Schema{.input = schema.input,
                                               .layout = Layout::sparse_rows,
                                               .width = schema.width,
                                               .first_id = schema.first_id,
                                               .rounding = schema.rounding});
}

WaitingRows& begin_waiting(RegressionState& state, const Schema& schema) {
  if (!state.waiting) {
    const std::size_t bytes =
        state.scratch ? std::min(state.own_bytes() / 4, most_waiting_bytes) : state.own_bytes() / 2;
    state.waiting.emplace(WaitingRows{{bytes, state.scratch}, as_rows(schema)});
  }
  const Schema& own = *state.waiting->schema;
  if (own.width != schema.width || own.first_id != schema.first_id)
    throw InputError{"its columns are not those of the entries beside it"};
  return *state.waiting;
}

void sum_batch(RegressionState& state, const Batch& batch, PreparedRows& prepared) {
  prepare_rows(state, batch, prepared);
  admit_rows(state, batch, prepared);
  apply_rows(state, batch, prepared);
}

void sum_rows(RegressionState& state, WaitingRows& waiting, const RowList& rows, std::size_t first,
              PreparedRows& prepared) {
  Batch batch{.schema = waiting.schema, .first_record = waiting.summed};
  for (std::size_t row = first; row < rows.rows(); ++row) {
    for (std::size_t at = rows.begin_of(row); at < rows.ends[row]; ++at)
      batch.entries.push_back({rows.ids[row], rows.columns[at], rows.values[at]});
    batch.row_ends.push_back(static_cast<std::uint32_t>(batch.entries.size()));
  }
  try {
    sum_batch(state, batch, prepared);
  } catch (const RecordError& error) {
    throw InputError{fmt::format("row {}: {}", rows.ids[first + error.record()], error.what())};
  }
  waiting.summed += batch.records();
}

}  // namespace

bool may_wait(const RegressionState& state, const Batch& batch) {
  return state.needs_whole_rows() && has_row_ids(*batch.schema) && state.rows_may_wait;
}

bool admit_waiting(RegressionState& state, const Batch& batch) {
  if (!state.needs_whole_rows() || !has_row_ids(*batch.schema)) return false;
  if (state.waiting && state.waiting->store.entries().full()) stop_waiting(state);
  if (state.waiting && state.waiting->summed > 0) sum_waiting(state);
  if (!state.rows_may_wait) {
    if (!has_whole_rows(batch)) throw_ungrouped(batch);
    return false;
  }
  const WaitingRows& waiting = begin_waiting(state, *batch.schema);
  waiting.store.admit(batch);
  // Wrong names and weights should not have to wait for the end.
  const std::shared_ptr<const RowBinding> binding = admit_columns(state, waiting.schema);
  if (!state.options.weights.empty() && has_whole_rows(batch)) {
    Screening screening;
    binding->screen(batch, screening);
  }
  return true;
}

void add_waiting(RegressionState& state, const Batch& batch, Buffer<std::byte>& blocks) {
  WaitingRows& waiting = state.waiting.value();
  waiting.store.append(batch, blocks);
  MatrixInputs::Input& input = state.matrices.find(batch.schema->identity, batch.schema->rows);
  input.rows = input.declared_rows;
  const std::shared_ptr<const RowBinding> binding = state.binding.for_rows(*waiting.schema);
  state.matrices.listed_targets +=
      to_size(std::ranges::count(batch.entries, Design::target, [&](const Entry& entry) {
        return binding->slot_of_id(entry.column);
      }));
  if (waiting.store.numbers().has_open_input()) return;
  try {
    sum_waiting(state);
  } catch (
      const Error&) {  // The batch is taken. The next step that needs the sums meets the fault.
  }
}

void sum_waiting(RegressionState& state) {
  if (!state.waiting) return;
  WaitingRows& waiting = *state.waiting;
  const std::size_t taken =
      Gram::bytes_for(state.design.slots.size()) + waiting.store.entries().resident_bytes();
  const Workspace workspace{state.plan.state - std::min(state.plan.state / 2, taken),
                            state.scratch};
  PreparedRows prepared;
  std::uint64_t skipped = waiting.summed;
  workspace.on_lanes([&] {
    waiting.store.each_whole_row(workspace, [&](RowList& rows) {
      const std::size_t first = std::min<std::uint64_t>(skipped, rows.rows());
      skipped -= first;
      sum_rows(state, waiting, rows, first, prepared);
    });
  });
  const std::uint64_t all = waiting.store.numbers().rows();
  sum_batch(state,
            {.schema = waiting.schema,
             .first_record = waiting.summed,
             .empty_rows = all - std::min(all, waiting.summed)},
            prepared);
  state.waiting.reset();
}

void stop_waiting(RegressionState& state) {
  if (state.waiting && state.waiting->store.numbers().has_open_split_input())
    state.waiting->store.throw_full("a matrix in no order");
  sum_waiting(state);
  state.rows_may_wait = false;
}

void save_waiting(const RegressionState& state, Snapshot& snapshot) {
  // Some rows of a file that has not ended may be in the sums.
  snapshot.facts["rows may wait"] = std::uint64_t{state.rows_may_wait};
  if (!state.waiting) return;
  state.waiting->store.save(snapshot);
  Numbering::of(*state.waiting->schema).save(snapshot, "waiting ");
  snapshot.facts["summed rows"] = state.waiting->summed;
}

void merge_waiting(RegressionState& state, const Snapshot& other) {
  if (other.facts.contains("summed rows")) {
    const std::uint64_t summed = other.fact("summed rows");
    if (state.waiting && summed + state.waiting->summed > 0)
      throw InputError{"a state whose rows could not all be summed cannot be merged"};
    const Numbering columns = Numbering::load(other, "waiting ");
    WaitingRows& waiting =
        begin_waiting(state, {.width = columns.width, .first_id = columns.first_id});
    waiting.store.merge(other, 0);
    waiting.summed = summed;
  }
  if (other.fact("rows may wait") == 0) state.rows_may_wait = false;
}

}  // namespace weir
