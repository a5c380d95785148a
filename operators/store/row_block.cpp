#include <algorithm>
#include <cstring>
#include <limits>

#include <weir/engine/snapshot.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/store/row_block.hpp>

namespace weir {
namespace {

constexpr std::uint64_t widest_row_span = std::numeric_limits<std::uint16_t>::max();

/// The narrowest form that loses nothing. The loops have no exits, so that they are vectorised.
ValueForm narrowest_form(std::span<const double> values) {
  constexpr double largest_byte = 255;
  std::uint64_t others = 0;
  std::uint64_t not_bytes = 0;
  std::uint64_t not_floats = 0;
  for (const double value : values) {
    // Adding 2⁵² rounds to a whole number.
    const bool whole = value + 0x1p52 - 0x1p52 == value;
    others += value == values.front() ? 0 : 1;
    not_bytes += (whole ? 0 : 1) + (value >= 0 ? 0 : 1) + (value <= largest_byte ? 0 : 1);
    not_floats += static_cast<float>(value) == value ? 0 : 1;
  }
  if (others == 0) return ValueForm::constant;
  if (not_bytes == 0) return ValueForm::byte;
  return not_floats == 0 ? ValueForm::single : ValueForm::full;
}

template <typename Stored, typename Given>
void write_narrowed(std::byte* out, std::span<const Given> given, Given less = 0) {
  std::ranges::transform(given, reinterpret_cast<Stored*>(out),
                         [less](Given each) { return static_cast<Stored>(each - less); });
}

/// Some rows, or a part of one, that fit a block.
struct Stretch {
  std::span<const std::uint64_t> ids;
  std::span<const std::uint32_t> ends;  ///< They count from `first`.
  std::size_t first;
  bool partial;
};

BlockHeader describe_rows(const RowList& list, const Stretch& stretch) {
  const std::size_t count = stretch.ends.back() - stretch.first;
  BlockHeader header{.count = static_cast<std::uint32_t>(count),
                     .lowest_row = stretch.ids.front(),
                     .highest_row = stretch.ids.back(),
                     .lowest_column = std::numeric_limits<std::uint64_t>::max(),
                     .runs = static_cast<std::uint16_t>(stretch.ids.size()),
                     .positions = Positions::rows,
                     .real = narrowest_form(std::span{list.values}.subspan(stretch.first, count)),
                     .partial = stretch.partial};
  for (std::size_t begin = stretch.first; const std::size_t end : stretch.ends) {
    header.lowest_column = std::min(header.lowest_column, list.columns[begin]);
    header.highest_column = std::max(header.highest_column, list.columns[end - 1]);
    begin = end;
  }
  header.bytes = static_cast<std::uint32_t>(RowLayout{header}.end);
  return header;
}

void encode_stretch(const RowList& list, const Stretch& stretch, Buffer<std::byte>& out) {
  const BlockHeader header = describe_rows(list, stretch);
  const RowLayout layout{header};
  out.resize(out.size() + header.bytes);
  std::byte* const block = out.data() + out.size() - header.bytes;
  // The padding of each section is zero.
  for (const std::size_t end : {layout.ends, layout.columns, layout.values, layout.end})
    std::memset(block + end - sizeof(std::uint64_t), 0, sizeof(std::uint64_t));
  std::memcpy(block, &header, sizeof(header));
  write_narrowed<std::uint16_t>(block + layout.rows, stretch.ids, header.lowest_row);
  write_narrowed<std::uint16_t>(block + layout.ends, stretch.ends,
                                static_cast<std::uint32_t>(stretch.first));

  const auto columns = std::span{list.columns}.subspan(stretch.first, header.count);
  std::byte* const places = block + layout.columns;
  const std::size_t bytes = header.column_bytes();
  if (bytes == 2) write_narrowed<std::uint16_t>(places, columns, header.lowest_column);
  if (bytes == 4) write_narrowed<std::uint32_t>(places, columns, header.lowest_column);
  if (bytes == 8) write_narrowed<std::uint64_t>(places, columns, header.lowest_column);

  const auto values = std::span{list.values}.subspan(stretch.first, header.count);
  std::byte* const numbers = block + layout.values;
  if (header.real == ValueForm::constant) write_narrowed<double>(numbers, values.first(1));
  if (header.real == ValueForm::byte) write_narrowed<std::uint8_t>(numbers, values);
  if (header.real == ValueForm::single) write_narrowed<float>(numbers, values);
  if (header.real == ValueForm::full) write_narrowed<double>(numbers, values);
}

}  // namespace

void RowList::end_row(std::uint64_t id) {
  if (columns.size() == begin_of(rows())) return;
  ids.push_back(id);
  ends.push_back(static_cast<std::uint32_t>(columns.size()));
}

void RowList::add_row(std::uint64_t id, std::span<const Entry> entries) {
  const std::size_t first = columns.size();
  columns.resize(first + entries.size());
  values.resize(columns.size());
  std::size_t falls = 0;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    columns[first + at] = entries[at].column;
    values[first + at] = entries[at].value;
    falls += at > 0 && entries[at].column <= entries[at - 1].column ? 1 : 0;
  }
  if (falls > 0) {
    std::vector<Entry> sorted(entries.begin(), entries.end());
    std::ranges::sort(sorted, {}, &Entry::column);
    columns.resize(first);
    values.resize(first);
    for (const Entry& entry : sorted) {
      if (columns.size() > first && columns.back() == entry.column) {
        values.back() += entry.value;
      } else {
        push(entry.column, entry.value);
      }
    }
  }
  end_row(id);
}

void RowList::clear() {
  ids.clear();
  ends.clear();
  columns.clear();
  values.clear();
}

void encode_rows(const RowList& list, Buffer<std::byte>& out, bool partial) {
  const std::span ids{list.ids};
  const auto encode = [&](const Stretch& stretch) {
    run_widest([&] { encode_stretch(list, stretch, out); });
  };
  for (std::size_t first = 0, last = 1; first < list.rows(); first = last++) {
    const std::size_t begin = list.begin_of(first);
    if (list.ends[first] - begin > most_block_entries) {
      for (std::size_t at = begin; at < list.ends[first]; at += most_block_entries) {
        const auto end = std::min<std::uint32_t>(at + most_block_entries, list.ends[first]);
        encode({ids.subspan(first, 1), {&end, 1}, at, true});
      }
      continue;
    }
    while (last < list.rows() && list.ends[last] - begin <= most_block_entries &&
           ids[last] > ids[last - 1] && ids[last] - ids[first] <= widest_row_span)
      ++last;
    encode({ids.subspan(first, last - first), std::span{list.ends}.subspan(first, last - first),
            begin, partial});
  }
}

void RowWriter::make_room(std::uint64_t next_row) {
  if (next_row != row_) {
    list_.end_row(row_);
    if (partial_ || list_.columns.size() == most_block_entries) finish();
    row_ = next_row;
    return;
  }
  if (list_.rows() == 0) {
    list_.end_row(row_);
    encode_rows(list_, blocks, partial_ = true);
    list_.clear();
    return;
  }
  // The whole rows go, and the one in hand moves to the front.
  const std::ptrdiff_t written = list_.ends.back();
  encode_rows(list_, blocks);
  list_.ids.clear();
  list_.ends.clear();
  list_.columns.erase(list_.columns.begin(), list_.columns.begin() + written);
  list_.values.erase(list_.values.begin(), list_.values.begin() + written);
}

void RowWriter::finish() {
  list_.end_row(row_);
  encode_rows(list_, blocks, std::exchange(partial_, false));
  list_.clear();
}

void RowBlock::check() const {
  const auto require = [](bool sound) { Snapshot::expect(sound, "store"); };
  require(header.real != ValueForm::absent && header.real <= ValueForm::byte &&
          header.imaginary == ValueForm::absent && header.symmetry == Symmetry::general &&
          header.partial <= 1 && rows() > 0 && (header.partial == 0 || rows() == 1) &&
          layout_.end == header.bytes);
  const std::span offsets{at<std::uint16_t>(layout_.rows), rows()};
  const std::span ends{at<std::uint16_t>(layout_.ends), rows()};
  const auto rises = [](auto values) {
    return std::ranges::adjacent_find(values, std::greater_equal{}) == values.end();
  };
  require(rises(offsets) && offsets.back() == header.highest_row - header.lowest_row &&
          rises(ends) && ends.front() > 0 && ends.back() == header.count);
  each_row([&](std::size_t, std::size_t count, auto columns, auto) {
    std::size_t falls = 0;
    for (std::size_t at = 1; at < count; ++at) falls += columns[at] <= columns[at - 1] ? 1 : 0;
    require(falls == 0 && columns[count - 1] <= header.highest_column - header.lowest_column);
  });
}

void RowBlock::decode(double weight, RowList& list) const {
  list.ids.clear();
  list.ends.clear();
  list.columns.resize(header.count);
  list.values.resize(header.count);
  run_widest([&, lowest = header.lowest_column] {
    each_row([&](std::size_t row, std::size_t count, auto columns, auto values) {
      const std::size_t begin = list.begin_of(list.rows());
      std::uint64_t* const ids = list.columns.data() + begin;
      double* const numbers = list.values.data() + begin;
      for (std::size_t at = 0; at < count; ++at) ids[at] = lowest + columns[at];
      for (std::size_t at = 0; at < count; ++at) numbers[at] = weight * values[at];
      list.ids.push_back(header.lowest_row + row);
      list.ends.push_back(static_cast<std::uint32_t>(begin + count));
    });
  });
}

void RowBlock::decode(double weight, std::span<Entry> entries) const {
  Entry* next = entries.data();
  each_row([&](std::size_t row, std::size_t count, auto columns, auto values) {
    for (std::size_t at = 0; at < count; ++at)
      *next++ = {header.lowest_row + row, header.lowest_column + columns[at], weight * values[at]};
  });
}

}  // namespace weir
