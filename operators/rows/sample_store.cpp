#include <fmt/format.h>

#include <weir/operators/rows/sample_store.hpp>

namespace weir {
namespace {

/// Passes on the rows of blocks, and joins those that lie in several.
class RowJoiner {
 public:
  explicit RowJoiner(const std::function<void(RowList&)>& visit) : visit_{visit} {}

  void add(const Block& block) {
    if (block.has_names()) return;
    Snapshot::expect(block.has_rows(), "store");
    RowBlock{block}.decode(block.weight(), rows_);
    const bool partial = block.header().partial != 0;
    if (!partial || rows_.ids.front() != open_id_ ||
        (!open_.columns.empty() && rows_.columns.front() <= open_.columns.back()))
      finish();
    if (!partial) {
      visit_(rows_);
      return;
    }
    open_id_ = rows_.ids.front();
    open_.columns.insert(open_.columns.end(), rows_.columns.begin(), rows_.columns.end());
    open_.values.insert(open_.values.end(), rows_.values.begin(), rows_.values.end());
  }

  void finish() {
    open_.end_row(open_id_);
    if (open_.rows() > 0) visit_(open_);
    open_.clear();
  }

 private:
  const std::function<void(RowList&)>& visit_;
  RowList rows_;
  RowList open_;
  std::uint64_t open_id_ = 0;
};

}  // namespace

void SampleStore::encode(const Batch& batch, const FeatureBinding* binding,
                         Buffer<std::byte>& blocks) {
  std::span<const Entry> entries = batch.entries;
  Buffer<Entry> renumbered;
  if (binding != nullptr && !binding->keeps_ids()) {
    renumbered = batch.entries;
    for (Entry& entry : renumbered) entry.column = binding->id_of(entry.column);
    entries = renumbered;
  }
  blocks.clear();
  if (!weir::has_whole_rows(batch)) {
    encode_entries(entries, {}, Symmetry::general, blocks);
    return;
  }
  const bool numbered = has_row_ids(*batch.schema);
  RowList rows;
  rows.columns.reserve(2 * most_block_entries);
  rows.values.reserve(2 * most_block_entries);
  for (std::size_t record = 0, begin = 0; record < batch.records();
       begin = batch.row_ends[record++]) {
    const std::span row = entries.subspan(begin, batch.row_ends[record] - begin);
    if (rows.values.size() + row.size() > most_block_entries) {
      encode_rows(rows, blocks);
      rows.clear();
    }
    if (!row.empty()) rows.add_row(numbered ? row.front().row : record, row);
  }
  encode_rows(rows, blocks);
}

void SampleStore::admit(const Batch& batch) const {
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::entries &&
      (schema.rows == 0 || schema.symmetry != Symmetry::general || schema.complex))
    throw InputError{"entries make rows only in a real, general matrix of a declared size"};
  if (!weir::has_whole_rows(batch) && !numbers_.may_split(batch)) throw_ungrouped(batch);
  static_cast<void>(numbers_.offset_of(batch));
}

void SampleStore::append(const Batch& batch, Buffer<std::byte>& blocks) {
  const auto take = [&](const Block& block) { entries_.append(block); };
  const std::uint64_t offset = numbers_.offset_of(batch);
  SampleNumbers numbers = numbers_;
  // Reading the names may fail, so it comes before any change that counts.
  if (numbers.add(batch)) each_name_block(*batch.schema, offset, take);
  numbers_ = std::move(numbers);
  if (offset != 0) move_ids(blocks, offset);
  each_block(blocks, take);
  whole_rows_ &= blocks.empty() || weir::has_whole_rows(batch);
}

void SampleStore::merge(const Snapshot& other, std::uint64_t column_offset,
                        const std::function<void(RowList&)>& change) {
  const SampleNumbers others = SampleNumbers::load(other);
  SampleNumbers numbers = numbers_;
  const std::uint64_t offset = numbers.append(others);
  const bool whole = other.fact("whole rows") != 0;
  Buffer<std::byte> blocks;
  const auto take = [&] {
    each_block(blocks, [&](const Block& block) {
      const BlockHeader& header = block.header();
      Snapshot::expect(block.has_names() ||
                           (header.lowest_row >= others.first_id() &&
                            header.highest_row - others.first_id() < others.size() &&
                            header.imaginary == ValueForm::absent && (block.has_rows() || !whole)),
                       "store");
    });
    move_ids(blocks, offset, column_offset);
    each_block(blocks, [&](const Block& block) { entries_.append(block); });
    blocks.clear();
    if (entries_.full()) throw_full("the merged state");
  };
  entries_.all_or_nothing([&] {
    if (change) {
      each_saved_row(other, Workspace{0}, [&](RowList& rows) {
        change(rows);
        encode_rows(rows, blocks);
        take();
      });
      return;
    }
    EntryStore::each_saved_block(other, [&](const Block& block) {
      blocks.assign(block.bytes().begin(), block.bytes().end());
      take();
    });
  });
  numbers_ = std::move(numbers);
  whole_rows_ &= whole;
}

void SampleStore::save(Snapshot& snapshot) const {
  entries_.save(snapshot);
  numbers_.save(snapshot);
  snapshot.facts["whole rows"] = std::uint64_t{whole_rows_};
}

SharedStore SampleStore::rising_rows(const Workspace& workspace, std::size_t keep_free) const {
  const EntryStore::Totals& totals = entries_.totals();
  if (totals.rising_rows) return borrow(entries_);
  return sort_into_rows(
      entries_, [](std::span<Entry>, std::uint64_t) {},
      {totals.rows.highest, totals.columns.lowest, totals.columns.highest}, workspace, keep_free);
}

void SampleStore::each_whole_row(const Workspace& workspace,
                                 const std::function<void(RowList&)>& visit) const {
  const SharedStore rows =
      whole_rows_ ? borrow(entries_) : rising_rows(workspace, workspace.free() / 2);
  RowJoiner joiner{visit};
  rows->each_block([&](const Block& block, std::uint64_t /*first_entry*/) { joiner.add(block); });
  joiner.finish();
}

void SampleStore::each_saved_row(const Snapshot& saved, const Workspace& workspace,
                                 const std::function<void(RowList&)>& visit) {
  if (saved.fact("whole rows") == 0) {
    const std::size_t bytes = workspace.free() / 3;
    const Workspace::Lease held = workspace.lease(bytes);
    SampleStore loaded{bytes, workspace.scratch()};
    loaded.merge(saved, 0);
    loaded.each_whole_row(workspace, visit);
    return;
  }
  RowJoiner joiner{visit};
  EntryStore::each_saved_block(saved, [&](const Block& block) { joiner.add(block); });
  joiner.finish();
}

void SampleStore::throw_full(const std::string& cause) const {
  if (!entries_.scratch_failure().empty())
    throw ScratchError{cause + " needs all rows kept: " + entries_.scratch_failure()};
  throw BudgetError{cause + " needs all rows kept; raise `memory`, or use `scratch`"};
}

void throw_ungrouped(const Batch& batch) {
  const std::string advice =
      "and the rows so far are summed already; sort the entries by sample, or let the rows be "
      "kept, with `scratch`, `method=auto` and no `half_life`";
  if (!batch.first_split_row) throw InputError{"the entries come in no order, " + advice};
  const std::size_t record = *batch.first_split_row;
  throw RecordError{record, fmt::format("sample {} comes back, so the entries are not grouped, {}",
                                        batch.sparse_row(record).front().row, advice)};
}

}  // namespace weir
