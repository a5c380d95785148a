#include <algorithm>

#include <weir/operators/eigen/intake/eigen_intake.hpp>
#include <weir/operators/eigen/sketch/scan_locator.hpp>
#include <weir/operators/store/row_block.hpp>

namespace weir {
namespace {

using Intake = EigenState::Intake;

// Without a store, this few batches are encoded to tell what one would take.
constexpr std::uint64_t batches_per_sample = 16;

bool is_complex(const EigenState& state, const Schema& schema) {
  return schema.complex || state.options.times_i;
}

void admit(EigenState& state, const std::shared_ptr<const Schema>& schema) {
  if (schema == state.admitted) return;
  if (state.started && is_complex(state, *schema) && !state.complex) {
    throw InputError{
        "it is complex, and the sketch was begun on real input; name a complex input first"};
  }
  if (schema->named && state.options.locator != Locator::energy) {
    throw InputError{"only `locator=energy` can bring back the names of vertices"};
  }
  state.parts.admit(*schema);
  declare_ids(state, schema->first_id, schema->rows);
  if (!std::exchange(state.started, true)) state.complex = is_complex(state, *schema);
  if (schema->dense && state.entries == 0) state.expect_dense(state.first_id, state.order);
  if (!state.store && !state.summary)
    state.give_up_store(EigenShape::for_answers(state.options, state.plan.state, state.complex));
  state.admitted = schema;
}

/// Entries that `row_ends` groups are kept as rows, which products can use as they are.
void encode(const Batch& batch, Buffer<std::byte>& blocks) {
  const Schema& schema = *batch.schema;
  if (batch.row_ends.empty()) {
    encode_entries(batch.entries, schema.complex ? batch.imaginary : std::span<const double>{},
                   schema.symmetry, blocks);
    return;
  }
  RowList rows;
  for (std::size_t record = 0; record < batch.row_ends.size(); ++record) {
    if (const std::span row = batch.sparse_row(record); !row.empty())
      rows.add_row(row.front().row, row);
  }
  encode_rows(rows, blocks);
}

/// An entry has two ends, as in Batch::names.
std::uint64_t id_of_end(const Batch& batch, std::size_t end) {
  return end % 2 == 0 ? batch.entries[end / 2].row : batch.entries[end / 2].column;
}

void list_new_names(const KnownNames& known, const Batch& batch, std::vector<NamedId>& listed) {
  const auto id_at = [&](std::size_t end) { return id_of_end(batch, end); };
  listed.clear();
  for (std::size_t end = 0; end < batch.names.size(); ++end) {
    if (end + prefetch_lead < batch.names.size()) known.prefetch(id_at(end + prefetch_lead));
    if (!batch.names[end].empty() && !known.contains(id_at(end)))
      listed.push_back({id_at(end), batch.names[end]});
  }
}

/// `blocks` are the batch's, or empty.
ListingSize measure(const Batch& batch, const Buffer<std::byte>& blocks) {
  if (batch.entries.empty()) return {};
  const double first = batch.entries.front().value;
  const auto differs = [&](const Entry& entry) { return entry.value != first; };
  return {blocks.empty() ? 0 : batch.entries.size(), blocks.size(), first,
          std::ranges::any_of(batch.entries, differs)};
}

bool is_sampled(const Batch& batch) {
  if (batch.entries.empty()) return false;
  return mix(mix(batch.entries.front().row) + batch.entries.back().column) % batches_per_sample ==
         0;
}

HalfEntryList& list_at(PreparedEntries& prepared, std::size_t at) {
  if (at == prepared.halves.size()) prepared.halves.emplace_back(prepared.complex);
  return prepared.halves[at];
}

void add_to_store(EigenState& state, PreparedEntries& prepared) {
  std::erase_if(prepared.new_names,
                [&](const NamedId& named) { return !state.known_names.add(named.id); });
  encode_names(prepared.new_names, prepared.blocks);
  std::size_t at = 0;
  each_block(prepared.blocks, [&](const Block& block) {
    state.add_to_store(block);
    if (state.proposer && !block.has_names()) state.proposer->add(prepared.halves[at++]);
  });
  state.make_room();
  if (state.store && state.scratch && !state.proposer && state.worth_proposing())
    state.keep_proposer(state.take_proposer());
}

}  // namespace

void require_same_numbering(const EigenState& state, std::uint64_t first_id, std::uint64_t order) {
  if (order > 0 && state.order > 0 && first_id != state.first_id)
    throw InputError{"one input counts its rows from 0 and another from 1, so they do not add up"};
}

void declare_ids(EigenState& state, std::uint64_t first_id, std::uint64_t order) {
  require_same_numbering(state, first_id, order);
  if (order == 0) return;
  state.first_id = first_id;
  state.order = std::max(state.order, order);
}

void prepare_entries(const EigenState& state, const Batch& batch, PreparedEntries& prepared) {
  const Schema& schema = *batch.schema;
  const bool complex = state.complex || is_complex(state, schema);
  if (std::exchange(prepared.complex, complex) != complex) prepared.halves.clear();
  prepared.intake = state.intake;
  if (!state.dilated) state.parts.tally(batch, prepared.symmetry);
  const auto larger_id = [&](const Entry& entry) {
    const std::uint64_t id = std::max(entry.row, entry.column);
    return state.dilated ? 2 * id + 1 : id;
  };
  prepared.largest_id = 0;
  if (state.options.locator != Locator::energy && !batch.entries.empty())
    prepared.largest_id = larger_id(std::ranges::max(batch.entries, {}, larger_id));

  if (state.options.locator == Locator::scan && prepared.largest_id > largest_scanned_id) {
    const auto faulty = std::ranges::find_if(
        batch.entries, [&](const Entry& entry) { return larger_id(entry) > largest_scanned_id; });
    throw RecordError{static_cast<std::size_t>(faulty - batch.entries.begin()),
                      "`locator=scan` takes ids up to 2^32; use `locator=bits`"};
  }

  prepared.blocks.clear();
  if (prepared.intake != Intake::summary || is_sampled(batch)) encode(batch, prepared.blocks);
  prepared.listing = measure(batch, prepared.blocks);

  const HalfRule rule = state.rule(complex);
  const Keys keys{state.options.seed};
  if (prepared.intake == Intake::summary) {
    for (std::size_t end = 0; end < batch.names.size(); ++end)
      prepared.listing.add_name(id_of_end(batch, end), batch.names[end]);
    prepared.names = batch.names;
    list_at(prepared, 0).read(batch, rule, keys, prepared.names);
    return;
  }
  list_new_names(state.known_names, batch, prepared.new_names);
  for (const NamedId& named : prepared.new_names) prepared.listing.add_name(named.id, named.name);
  if (prepared.intake == Intake::store) return;
  // From the blocks, so that the proposer sees just what a later replay of the store would show it.
  std::size_t at = 0;
  each_block(prepared.blocks,
             [&](const Block& block) { list_at(prepared, at++).read(block, rule, keys); });
}

void admit_entries(EigenState& state, const std::shared_ptr<const Schema>& schema) {
  admit(state, schema);
  state.require_room();
}

void apply_entries(EigenState& state, const Batch& batch, PreparedEntries& prepared) {
  if (prepared.intake != state.intake || prepared.complex != state.complex)
    prepare_entries(state, batch, prepared);

  if (state.summary) {
    state.summary->add(prepared.halves.front(), prepared.names);
  } else {
    add_to_store(state, prepared);
  }
  state.parts.add(prepared.symmetry);
  state.largest_id = std::max(state.largest_id, prepared.largest_id);
  state.listing.add(prepared.listing);
  state.entries += batch.entries.size();
}

}  // namespace weir
