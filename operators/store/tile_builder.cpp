#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include <weir/engine/memory.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/store/sorter.hpp>
#include <weir/operators/store/tile_builder.hpp>

namespace weir {
namespace {

constexpr std::size_t most_run_entries = 8192;
// A piece is read at once, and should still be in the cache when it is used.
constexpr std::size_t piece_bytes = 128_KiB;

/// The values of L in a store whose listed values are all the same.
struct UniformHalf {
  double on_diagonal = 0;
  double off_diagonal = 0;
};

/// Turns sorted records into runs.
class RunWriter {
 public:
  /// With `largest_only`, the repeats of a position do not add up.
  explicit RunWriter(bool largest_only) : largest_only_{largest_only} {}

  template <typename Record>
  void write(std::span<const Record> records, const TileLayout& layout, UniformHalf uniform) {
    for (std::size_t at = 0; at < records.size();) {
      const std::uint64_t plane_of_tile = key_of(records[at]) >> 32U;
      const TileLayout::Tile tile = layout.tile_of(key_of(records[at]));
      std::size_t count = 0;
      while (at < records.size() && key_of(records[at]) >> 32U == plane_of_tile &&
             count < most_run_entries) {
        const std::uint64_t key = key_of(records[at]);
        const std::uint32_t position = TileLayout::position_of(key);
        double sum = 0;
        double largest = 0;
        if constexpr (std::is_same_v<Record, KeyedValue>) {
          for (largest = records[at].value; at < records.size() && records[at].key == key; ++at) {
            sum += records[at].value;
            largest = std::max(largest, records[at].value);
          }
        } else {
          const std::size_t first = at++;
          while (at < records.size() && records[at] == key) ++at;
          const bool diagonal = tile.diagonal && position >> 16U == (position & 0xffffU);
          largest = diagonal ? uniform.on_diagonal : uniform.off_diagonal;
          sum = static_cast<double>(at - first) * largest;
        }
        if (largest_only_) sum = not_yet_written(key, largest);
        positions_[count] = position;
        values_[count] = sum;
        count += sum != 0 ? 1 : 0;
      }
      add_runs(tile, (plane_of_tile & 1U) != 0, count);
    }
  }

  void move_to(std::vector<TilePiece>& pieces, Shelf& shelf) {
    for (std::size_t begin = 0; const auto& [task, end] : ends_) {
      pieces.push_back({task, shelf.put(std::span{bytes_}.subspan(begin, end - begin))});
      begin = end;
    }
    ends_.clear();
    // A slot that had one large group must not go on holding its memory.
    if (bytes_.capacity() > 2 * bytes_.size()) bytes_ = Buffer<std::byte>{};
    bytes_.clear();
  }

 private:
  /// Very many repeats of one key come in several pieces, whose values the product adds up.
  double not_yet_written(std::uint64_t key, double largest) {
    if (std::exchange(last_key_, key) != key) return written_ = largest;
    const double before = std::exchange(written_, std::max(written_, largest));
    return written_ - before;
  }

  /// The value that most entries have, if there is one: the majority vote of Boyer and Moore, on a
  /// sample.
  [[nodiscard]] std::optional<double> common_value(std::size_t count) const {
    const std::size_t stride = count / 64 + 1;
    double leader = 0;
    std::size_t lead = 0;
    for (std::size_t at = 0; at < count; at += stride) {
      if (lead == 0) leader = values_[at];
      lead = values_[at] == leader ? lead + 1 : lead - 1;
    }
    return lead > 1 || count == 1 ? std::optional{leader} : std::nullopt;
  }

  /// Entries with the common value make a run without values, and the others a second one.
  void add_runs(const TileLayout::Tile& tile, bool imaginary, std::size_t count) {
    TileRun run{tile.row_slab, tile.column_slab, 0, ValueForm::constant, imaginary, 0};
    if (const std::optional<double> common = common_value(count)) {
      std::size_t others = 0;
      std::size_t alike = 0;
      for (std::size_t at = 0; at < count; ++at) {
        const std::uint32_t position = positions_[at];
        const double value = values_[at];
        common_positions_[alike] = positions_[others] = position;
        values_[others] = value;
        alike += value == *common ? 1 : 0;
        others = at + 1 - alike;
      }
      run.count = static_cast<std::uint16_t>(alike);
      run.constant = *common;
      add_run(tile.task, run, common_positions_.data());
      count = others;
    }
    if (count == 0) return;
    run.count = static_cast<std::uint16_t>(count);
    const std::span values{values_.data(), count};
    run.form = std::ranges::all_of(values, fits_float) ? ValueForm::single : ValueForm::full;
    std::byte* const out = add_run(tile.task, run, positions_.data());
    if (run.form == ValueForm::full) {
      std::ranges::copy(values, reinterpret_cast<double*>(out));
    } else {
      std::ranges::transform(values, reinterpret_cast<float*>(out),
                             [](double value) { return static_cast<float>(value); });
    }
  }

  /// Returns where the values go.
  std::byte* add_run(std::uint32_t task, const TileRun& run, const std::uint32_t* positions) {
    const std::size_t start = bytes_.size();
    const std::size_t piece_start = ends_.size() > 1 ? ends_[ends_.size() - 2].second : 0;
    if (ends_.empty() || ends_.back().first != task || start - piece_start >= piece_bytes)
      ends_.emplace_back(task, 0);
    bytes_.resize(start + run.bytes());
    ends_.back().second = bytes_.size();
    std::byte* const out = bytes_.data() + start;
    std::memcpy(out, &run, sizeof(run));
    std::memcpy(out + sizeof(run), positions, run.count * sizeof(std::uint32_t));
    return out + sizeof(run) + run.position_bytes();
  }

  bool largest_only_;
  std::optional<std::uint64_t> last_key_;
  double written_ = 0;
  Buffer<std::uint32_t> positions_ = Buffer<std::uint32_t>(most_run_entries);
  Buffer<std::uint32_t> common_positions_ = Buffer<std::uint32_t>(most_run_entries);
  Buffer<double> values_ = Buffer<double>(most_run_entries);
  Buffer<std::byte> bytes_;
  std::vector<std::pair<std::uint32_t, std::size_t>> ends_;  // Each piece's task, and its end.
};

void make_records(const EntryList& list, const TileLayout layout, Buffer<std::uint64_t>& records) {
  records.resize(list.entries.size());
  for (std::size_t at = 0; at < records.size(); ++at) {
    const std::uint64_t row = list.entries[at].row;
    const std::uint64_t column = list.entries[at].column;
    const std::uint64_t later = std::max(row, column);
    records[at] = layout.key(later, row ^ column ^ later);
  }
}

void make_records(const EntryList& list, const TileLayout layout, Buffer<KeyedValue>& records) {
  records.resize(list.entries.size() + list.imaginary.size());
  std::size_t count = 0;
  for (std::size_t at = 0; at < list.entries.size(); ++at) {
    const std::uint64_t row = list.entries[at].row;
    const std::uint64_t column = list.entries[at].column;
    const std::uint64_t later = std::max(row, column);
    const std::uint64_t key = layout.key(later, row ^ column ^ later);
    records[count] = {list.entries[at].value, key};
    count += list.entries[at].value != 0 ? 1 : 0;
    if (list.imaginary.empty()) continue;
    records[count] = {row == later ? list.imaginary[at] : -list.imaginary[at],
                      key | TileLayout::imaginary_bit};
    count += list.imaginary[at] != 0 ? 1 : 0;
  }
  records.resize(count);
}

template <typename Record>
std::vector<TilePiece> sort_into_tiles(const EntryStore& store, const HalfRule& rule,
                                       std::optional<RowNumbers> numbers, const TileLayout& layout,
                                       const Workspace& workspace, std::size_t keep_free,
                                       UniformHalf uniform) {
  const std::uint64_t expected = store.totals().entries * (rule.complex ? 2 : 1);
  // The tiles take up to three quarters of what the records do, and have the first claim.
  const std::uint64_t tile_bytes = expected * sizeof(Record) / 4 * 3;
  Sorter<Record> sorter{workspace, {0, layout.highest_key()}, expected, tile_bytes};
  store.sweep_entries(workspace, [&](std::size_t lane, EntryList& list, Symmetry symmetry,
                                     std::uint64_t first_entry) {
    Buffer<Record> records;
    if constexpr (std::is_same_v<Record, KeyedValue>) rule.apply(list, symmetry);
    numbers->translate(list.entries, first_entry);
    run_widest([&] { make_records(list, layout, records); });
    sorter.add(lane, records);
  });
  numbers.reset();

  // The sorter's memory is free again by the time that the vectors need it.
  Shelf shelf{workspace, keep_free - std::min(keep_free, sorter.buffer_bytes())};
  std::vector<TilePiece> pieces;
  std::array<std::optional<RunWriter>, Sorter<Record>::most_slots> writers;
  std::move(sorter).drain(
      [&](std::size_t slot, std::span<const Record> records) {
        if (!writers.at(slot)) writers.at(slot).emplace(rule.simple_edges);
        writers.at(slot)->write(records, layout, uniform);
      },
      [&](std::size_t slot) { writers.at(slot)->move_to(pieces, shelf); });
  return pieces;
}

}  // namespace

std::vector<TilePiece> build_tiles(const EntryStore& store, const HalfRule& rule,
                                   RowNumbers numbers, const TileLayout& layout,
                                   const Workspace& workspace, std::size_t keep_free) {
  numbers.prepare();
  const std::optional<EntryStore::Uniform> uniform = store.uniform();
  if (!uniform || rule.complex) {
    return sort_into_tiles<KeyedValue>(store, rule, std::move(numbers), layout, workspace,
                                       keep_free, {});
  }
  return sort_into_tiles<std::uint64_t>(store, rule, std::move(numbers), layout, workspace,
                                        keep_free,
                                        {uniform->value * rule.factor(uniform->symmetry, true),
                                         uniform->value * rule.factor(uniform->symmetry, false)});
}

}  // namespace weir
