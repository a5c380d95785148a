#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include <weir/engine/number_type.hpp>
#include <weir/io/cells/cell_runs.hpp>

namespace weir {
namespace {

using cell_stream::Run;

// A batch gets one entry for this many bytes of a chunk, about as it does from Matrix Market.
constexpr std::size_t chunk_bytes_per_entry = 8;

// The helper checks the file, so this shows only if the library has run wild inside it.
constexpr const char* garbled_run = "it seems to be damaged: a run of its entries is out of range";

template <typename T>
T load_unaligned(const char* from) {
  T value{};
  std::memcpy(&value, from, sizeof(T));
  return value;
}

/// Returns the largest index.
template <typename Index, bool by_gene>
Index fill_entries(std::uint64_t id, const char* indices, std::span<const double> values,
                   Entry* to) {
  Index largest = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto index = load_unaligned<Index>(indices + at * sizeof(Index));
    largest = std::max(largest, index);
    to[at] = by_gene ? Entry{index, id, values[at]} : Entry{id, index, values[at]};
  }
  return largest;
}

class CellRuns final : public Format {
 public:
  CellRuns(const cell_stream::Header& header, const MemoryPlan& plan)
      : header_{header},
        type_{static_cast<char>(header.value_kind), header.value_bytes},
        by_gene_{header.by_gene != 0},
        entry_bytes_{header.value_bytes + header.index_bytes()},
        plan_{plan} {
    if (!type_.supported()) throw InputError{"it seems to be damaged: its values have no type"};
    text = false;
    divisible = false;
    schema->layout = by_gene_ ? Layout::entries : Layout::sparse_rows;
    schema->rows = header.cells;
    schema->width = header.genes;
    schema->rounding =
        NumberType{type_.kind, std::min(header.stored_bytes, header.value_bytes)}.rounding();
  }

  [[nodiscard]] std::size_t stretch(std::size_t chunk) const override {
    return std::max<std::size_t>(chunk / chunk_bytes_per_entry, 1) * entry_bytes_;
  }

  [[nodiscard]] std::size_t weight(std::size_t bytes) const override {
    return bytes / entry_bytes_ * chunk_bytes_per_entry;
  }

  [[nodiscard]] std::size_t cut(std::string_view bytes) const override {
    std::size_t end = 0;
    while (bytes.size() - end >= sizeof(Run)) {
      const auto run = load_unaligned<Run>(bytes.data() + end);
      if (end == 0) require_room_for(run);
      if (size_of(run) > std::min(bytes.size() - end, plan_.longest_record)) break;
      end += size_of(run);
    }
    return end;
  }

  void parse(std::string_view bytes, std::size_t limit, Batch& batch, Extent& done) const override {
    done = {};
    batch.entries.reserve(bytes.size() / entry_bytes_);
    Buffer<double> values;
    while (done.bytes < bytes.size()) {
      const char* const from = bytes.data() + done.bytes;
      const auto run = load_unaligned<Run>(from);
      // A run has no place to stop within it.
      if (batch.records() + (by_gene_ ? run.entries : 1) > limit) return;
      append(run, from + sizeof(Run), values, batch);
      done.bytes += size_of(run);
    }
  }

  void settle(Batch& batch, const Tally& /*before*/) override {
    for (std::size_t at = 0; at < batch.row_ends.size(); ++at) {
      const std::uint64_t cell = batch.sparse_row(at).front().row;
      if (cell < next_cell_) throw RecordError{at, garbled_run};
      next_cell_ = cell + 1;
    }
  }

  void finish(Batch& batch, const Tally& total) override {
    if (!by_gene_) batch.empty_rows = schema->rows - total.records;
  }

 private:
  [[nodiscard]] std::size_t size_of(Run run) const {
    return sizeof(Run) + run.entries * entry_bytes_;
  }

  void require_room_for(Run run) const {
    if (size_of(run) <= plan_.longest_record) return;
    throw BudgetError{fmt::format(
        "cell {} has {} entries, more than a memory budget of {} allows; use `memory={}`", run.id,
        run.entries, format_bytes(plan_.budget),
        format_bytes(
            plan_.budget_for(&MemoryPlan::longest_record, static_cast<double>(size_of(run)))))};
  }

  template <typename Index>
  Index fill(Run run, const char* indices, std::span<const double> values, Entry* to) const {
    return by_gene_ ? fill_entries<Index, true>(run.id, indices, values, to)
                    : fill_entries<Index, false>(run.id, indices, values, to);
  }

  void append(Run run, const char* from, Buffer<double>& values, Batch& batch) const {
    const std::size_t record = batch.records();
    values.resize(run.entries);
    type_.load(from, values);
    const char* const indices = from + run.entries * type_.bytes;
    const std::size_t first = batch.entries.size();
    batch.entries.resize(first + run.entries);
    const std::span<Entry> entries = std::span{batch.entries}.subspan(first);
    const std::uint32_t largest = header_.index_bytes() == sizeof(std::uint16_t)
                                      ? fill<std::uint16_t>(run, indices, values, entries.data())
                                      : fill<std::uint32_t>(run, indices, values, entries.data());
    if (entries.empty() || largest >= header_.index_limit() ||
        run.id >= (by_gene_ ? header_.genes : header_.cells))
      throw RecordError{record, garbled_run};
    if (type_.kind == 'f' && !all_finite(values)) refuse_infinity(entries, record);
    if (!by_gene_) batch.row_ends.push_back(static_cast<std::uint32_t>(batch.entries.size()));
  }

  static void refuse_infinity(std::span<const Entry> entries, std::size_t record) {
    for (const Entry& entry : entries) {
      if (!std::isinf(entry.value)) continue;
      throw RecordError{record, fmt::format("the value of cell {} and gene {} is infinite",
                                            entry.row, entry.column)};
    }
  }

  cell_stream::Header header_;
  NumberType type_;
  bool by_gene_;
  std::size_t entry_bytes_;
  MemoryPlan plan_;
  std::uint64_t next_cell_ = 0;
};

}  // namespace

std::unique_ptr<Format> make_cell_runs(const cell_stream::Header& header, const MemoryPlan& plan) {
  return std::make_unique<CellRuns>(header, plan);
}

}  // namespace weir
