#include <algorithm>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/store/arrangement.hpp>
#include <weir/operators/store/row_numbers.hpp>

namespace weir {
namespace {

// Sorting an entry takes about a thirtieth of the time that a solve spends on one column.
constexpr std::uint64_t least_entries_per_column = 30;
// Vectors this short cost next to nothing, however many of their ids have no entry.
constexpr std::uint64_t short_range = 1U << 16U;
constexpr std::uint64_t most_rows_per_entry = 4;
constexpr std::uint64_t most_spread_ids = std::uint64_t{1} << 40U;
// The solver works on that many vectors in each step.
constexpr std::size_t working_columns = 3;

IdRange range_of(std::uint64_t lowest, std::uint64_t highest) {
  return lowest <= highest ? IdRange{lowest, highest - lowest + 1} : IdRange{};
}

std::size_t bytes_for_columns(std::size_t columns) {
  return RowMatrix::least_bytes(columns) + working_columns * columns * sizeof(double);
}

std::optional<Arrangement> as_it_is(const SharedStore& store, const ArrangeOptions& options,
                                    const Workspace& workspace) {
  const EntryStore::Totals& totals = store->totals();
  const IdRange rows = range_of(totals.rows.lowest, totals.rows.highest);
  const IdRange declared = options.declared_columns;
  EntryStore::IdBounds used = totals.columns;
  if (declared.size > 0) used.include(declared.first, declared.first + declared.size - 1);
  const IdRange columns = range_of(used.lowest, used.highest);
  const bool suits = totals.rising_rows && columns.size > 0 &&
                     rows.size <= short_range + most_rows_per_entry * totals.entries &&
                     columns.size <= short_range + totals.entries / least_entries_per_column &&
                     columns.size * options.bytes_per_column <= workspace.free();
  if (!suits) return std::nullopt;
  return Arrangement{.store = store,
                     .rows = rows,
                     .columns = columns,
                     .row_ids = consecutive_ids(workspace, rows.first, rows.size),
                     .column_ids = consecutive_ids(workspace, columns.first, columns.size)};
}

/// order_by_id() holds a whole vector.
bool can_reorder(const RowNumbers& numbers, const Workspace& workspace) {
  return bytes_for_columns(numbers.rows().size()) <= workspace.free();
}

Arrangement sort_numbered(const EntryStore& store, const RowIds& rows, const RowIds& columns,
                          PlaceEntries place, std::size_t keep_free, const Workspace& workspace) {
  const auto highest = [](const RowIds& ids) { return std::max<std::size_t>(ids.size(), 1) - 1; };
  return {.store = sort_into_rows(store, std::move(place), {highest(rows), 0, highest(columns)},
                                  workspace, keep_free),
          .rows = {0, rows.size()},
          .columns = {0, columns.size()},
          .row_ids = rows.ids,
          .column_ids = columns.ids};
}

}  // namespace

Arrangement arrange(const SharedStore& store, const ArrangeOptions& options,
                    const Workspace& workspace) {
  if (std::optional<Arrangement> unchanged = as_it_is(store, options, workspace))
    return *std::move(unchanged);

  auto down = std::make_shared<RowNumbers>(*store, workspace, Ends::rows);
  auto across = std::make_shared<RowNumbers>(*store, workspace, Ends::columns);
  const bool transposed = options.may_transpose && across->rows().size() > down->rows().size();
  if (transposed) std::swap(down, across);
  const bool by_degree = options.by_degree && can_reorder(*across, workspace);
  down->number_by_id();
  if (!by_degree) across->number_by_id();
  down->prepare();
  across->prepare();

  const RowIds rows = down->rows();
  const RowIds columns = across->rows();
  PlaceEntries place = [down = std::move(down), across = std::move(across), transposed](
                           std::span<Entry> entries, std::uint64_t first_entry) {
    down->translate(entries, first_entry);
    across->translate(entries, first_entry);
    if (!transposed) return;
    for (Entry& entry : entries) std::swap(entry.row, entry.column);
  };
  const std::size_t keep_free =
      2 * bytes_for_columns(columns.size()) + columns.size() * options.bytes_per_column;
  Arrangement sorted = sort_numbered(*store, rows, columns, std::move(place), keep_free, workspace);
  sorted.transposed = transposed;
  if (by_degree) sorted.column_numbers = columns.numbers;
  return sorted;
}

Arrangement arrange_square(const EntryStore& store, const Workspace& workspace) {
  auto numbers = std::make_shared<RowNumbers>(store, workspace);
  const bool by_degree = can_reorder(*numbers, workspace);
  if (!by_degree) numbers->number_by_id();
  numbers->prepare();
  const RowIds ids = numbers->rows();
  PlaceEntries place = [numbers = std::move(numbers)](std::span<Entry> entries,
                                                      std::uint64_t first_entry) {
    numbers->translate(entries, first_entry);
  };
  Arrangement sorted = sort_numbered(store, ids, ids, std::move(place),
                                     2 * bytes_for_columns(ids.size()), workspace);
  if (by_degree) sorted.column_numbers = ids.numbers;
  return sorted;
}

void Arrangement::order_by_id(const Chunk& vector, const Workspace& workspace) const {
  if (column_numbers.size() == 0) return;
  const Chunk held = workspace.allocate(vector.size());
  vector.copy_to(held);
  Buffer<std::uint32_t> buffer;
  write_stretches(vector, [&](std::size_t first, std::span<double> values) {
    std::ranges::transform(column_numbers.view(first, values.size(), buffer), values.begin(),
                           [&](std::uint32_t number) { return held.as<double>()[number]; });
  });
}

Chunk spread_out(const Chunk& values, const Chunk& ids, IdRange range, double absent,
                 const Workspace& workspace) {
  if (range.size > most_spread_ids) throw BudgetError{"there are too many rows to list them all"};
  Chunk whole = make_vector(workspace, range.size);
  Buffer<std::uint64_t> id_buffer;
  Buffer<double> buffer;
  std::size_t taken = 0;
  write_stretches(whole, [&](std::size_t first, std::span<double> stretch) {
    std::ranges::fill(stretch, absent);
    const std::size_t most = std::min(stretch.size(), length_of(values) - taken);
    const std::span own_ids = ids.view(taken, most, id_buffer);
    const std::span own = values.view(taken, most, buffer);
    for (std::size_t at = 0; at < most && own_ids[at] - range.first - first < stretch.size();
         ++at, ++taken)
      stretch[own_ids[at] - range.first - first] = own[at];
  });
  return whole;
}

std::vector<std::uint64_t> absent_ids(const Chunk& ids, IdRange declared, std::size_t count) {
  std::vector<std::uint64_t> absent;
  std::uint64_t next = 0;  // Counted from the first declared id.
  const auto add_up_to = [&](std::uint64_t end) {
    for (; next < std::min(end, declared.size) && absent.size() < count; ++next)
      absent.push_back(declared.first + next);
  };
  const std::size_t size = length_of<std::uint64_t>(ids);
  Buffer<std::uint64_t> buffer;
  for (std::size_t first = 0; first < size && next < declared.size && absent.size() < count;
       first += stretch_length) {
    for (const std::uint64_t id : ids.view(first, std::min(stretch_length, size - first), buffer)) {
      if (id < declared.first || next >= declared.size) continue;
      add_up_to(id - declared.first);
      next = std::min(id - declared.first, declared.size - 1) + 1;
    }
  }
  add_up_to(declared.size);
  return absent;
}

}  // namespace weir
