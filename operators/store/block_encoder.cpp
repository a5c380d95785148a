#include <algorithm>
#include <cstring>
#include <numeric>

#include <weir/engine/error.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/store/block_layout.hpp>

namespace weir {
namespace {

// A run takes 24 bytes, so shorter ones save little.
constexpr std::size_t least_mean_run = 32;
// Positions that take no more than this are not worth sorting.
constexpr unsigned compact_bits = 34;

/// Returns where the new bytes begin.
std::byte* grow(Buffer<std::byte>& out, std::size_t bytes) {
  out.resize(out.size() + bytes);
  return out.data() + out.size() - bytes;
}

template <typename Value>
ValueForm form_of(std::size_t count, const Value& value) {
  const auto all = [&](const auto& holds) {
    std::size_t at = 0;
    while (at < count && holds(value(at))) ++at;
    return at == count;
  };
  if (all([first = value(0)](double each) { return each == first; })) return ValueForm::constant;
  if (all([](double each) { return fits_float(each); })) return ValueForm::single;
  return ValueForm::full;
}

template <typename Value>
void write_values(std::byte* out, ValueForm form, std::size_t count, const Value& value) {
  auto* const doubles = reinterpret_cast<double*>(out);
  auto* const floats = reinterpret_cast<float*>(out);
  if (form == ValueForm::constant) {
    doubles[0] = value(0);
  } else if (form == ValueForm::single) {
    for (std::size_t at = 0; at < count; ++at) floats[at] = static_cast<float>(value(at));
    if (count % 2 == 1) floats[count] = 0;
  } else if (form == ValueForm::full) {
    for (std::size_t at = 0; at < count; ++at) doubles[at] = value(at);
  }
}

/// Writes the low `bits` bits of each field end to end, and zeros up to a whole word.
template <typename Field>
void pack(std::byte* out, unsigned bits, std::size_t count, const Field& field) {
  if (bits == 64) {
    for (std::size_t at = 0; at < count; ++at)
      reinterpret_cast<std::uint64_t*>(out)[at] = field(at);
    return;
  }
  std::memset(out + BlockLayout::bytes_for(count * bits + 1) - 8, 0, 8);
  std::uint64_t pending = 0;
  unsigned filled = 0;
  for (std::size_t at = 0; at < count; ++at) {
    pending |= (field(at) & ((std::uint64_t{1} << bits) - 1)) << filled;
    filled += bits;
    std::memcpy(out, &pending, sizeof(pending));
    out += filled / 8;
    pending >>= filled / 8 * 8;
    filled %= 8;
  }
}

/// Gives up, with no runs, as soon as they turn out short.
std::vector<Run> find_runs(std::span<const Entry> entries, Positions direction) {
  const std::uint64_t down = direction == Positions::column_runs ? 1 : 0;
  std::vector<Run> runs;
  for (std::size_t first = 0; first < entries.size(); first += runs.back().length) {
    if (runs.size() >= entries.size() / least_mean_run) return {};
    const Entry start = entries[first];
    const std::size_t most =
        1 + std::min(entries.size() - first - 1, ~(down == 1 ? start.row : start.column));
    std::size_t length = 1;
    while (length < most && entries[first + length].row == start.row + length * down &&
           entries[first + length].column == start.column + length * (1 - down))
      ++length;
    runs.push_back({start.row, start.column, length});
  }
  return runs;
}

class BlockEncoder {
 public:
  BlockEncoder(std::span<const Entry> entries, std::span<const double> imaginary, Symmetry symmetry)
      : entries_{entries},
        imaginary_{imaginary},
        header_{.count = static_cast<std::uint32_t>(entries.size()), .symmetry = symmetry} {
    choose_positions();
    header_.real = form_of(entries.size(), [&](std::size_t at) { return entries[at].value; });
    if (!imaginary.empty())
      header_.imaginary = form_of(entries.size(), [&](std::size_t at) { return imaginary[at]; });
    header_.bytes = static_cast<std::uint32_t>(BlockLayout{header_}.end);
  }

  void append_to(Buffer<std::byte>& out) const {
    std::byte* const block = grow(out, header_.bytes);
    std::memcpy(block, &header_, sizeof(header_));
    if (header_.unary_bits == 0) {
      write(block, [](std::size_t at) { return at; });
    } else {
      const Buffer<std::uint16_t> order = order_by_leading_bits();
      write(block, [sorted = order.data()](std::size_t at) { return sorted[at]; });
    }
  }

 private:
  void choose_positions() {
    for (const Positions direction : {Positions::row_runs, Positions::column_runs}) {
      runs_ = find_runs(entries_, direction);
      if (runs_.empty()) continue;
      header_.positions = direction;
      header_.runs = static_cast<std::uint16_t>(runs_.size());
      break;
    }
    find_bounds();
    const auto row_bits = std::bit_width(header_.highest_row - header_.lowest_row);
    const auto column_bits = std::bit_width(header_.highest_column - header_.lowest_column);
    if (!runs_.empty() || row_bits + column_bits <= compact_bits) return;
    // Sorted by log₂(count) leading bits, a row needs two bits for those (Elias-Fano).
    const auto leading = std::min<std::size_t>(row_bits, std::bit_width(entries_.size()) - 1);
    if (leading > 2 && row_bits - leading <= 56)
      header_.unary_bits = static_cast<std::uint8_t>(leading);
  }

  void find_bounds() {
    Entry low = entries_.front();
    Entry high = low;
    const auto include = [&](const Entry& entry) {
      low = {std::min(low.row, entry.row), std::min(low.column, entry.column), 0};
      high = {std::max(high.row, entry.row), std::max(high.column, entry.column), 0};
    };
    if (runs_.empty()) std::ranges::for_each(entries_, include);
    for (std::size_t first = 0; const Run& run : runs_) {
      include(entries_[first]);
      first += run.length;
      include(entries_[first - 1]);
    }
    header_.lowest_row = low.row;
    header_.highest_row = high.row;
    header_.lowest_column = low.column;
    header_.highest_column = high.column;
  }

  [[nodiscard]] Buffer<std::uint16_t> order_by_leading_bits() const {
    const auto bucket = [lowest = header_.lowest_row, shift = BlockLayout{header_}.row_bits](
                            const Entry& entry) { return (entry.row - lowest) >> shift; };
    std::vector<std::uint16_t> next((std::size_t{1} << header_.unary_bits) + 1);
    for (const Entry& entry : entries_) ++next[bucket(entry) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    Buffer<std::uint16_t> order(entries_.size());
    for (std::size_t at = 0; at < entries_.size(); ++at)
      order[next[bucket(entries_[at])]++] = static_cast<std::uint16_t>(at);
    return order;
  }

  /// Sections are written in order, since packed fields may spill a word into the next.
  template <typename Order>
  void write(std::byte* block, const Order& order) const {
    const BlockLayout layout{header_};
    const std::size_t count = entries_.size();
    const Entry* const entries = entries_.data();
    const auto row = [=, lowest = header_.lowest_row](std::size_t at) {
      return entries[order(at)].row - lowest;
    };
    const auto column = [=, lowest = header_.lowest_column](std::size_t at) {
      return entries[order(at)].column - lowest;
    };
    if (runs_.empty()) {
      pack(block + layout.rows, layout.row_bits, count, row);
      pack(block + layout.columns, layout.column_bits, count, column);
    } else {
      std::ranges::copy(std::as_bytes(std::span{runs_}), block + layout.rows);
    }
    if (header_.unary_bits > 0) {
      std::fill(block + layout.unary, block + layout.real, std::byte{0});
      auto* const unary = reinterpret_cast<std::uint8_t*>(block + layout.unary);
      for (std::size_t at = 0; at < count; ++at) {
        const std::size_t bit = at + (row(at) >> layout.row_bits);
        unary[bit / 8] |= static_cast<std::uint8_t>(1U << (bit % 8));
      }
    }
    write_values(block + layout.real, header_.real, count,
                 [&](std::size_t at) { return entries[order(at)].value; });
    write_values(block + layout.imaginary, header_.imaginary, count,
                 [&](std::size_t at) { return imaginary_[order(at)]; });
  }

  std::span<const Entry> entries_;
  std::span<const double> imaginary_;
  BlockHeader header_;
  std::vector<Run> runs_;
};

void encode_name_block(std::span<const NamedId> names, std::size_t text_bytes,
                       Buffer<std::byte>& out) {
  const NameLayout layout{names.size()};
  const BlockHeader header{
      .bytes = static_cast<std::uint32_t>(pieces_in(layout.text + text_bytes, 8) * 8),
      .count = static_cast<std::uint32_t>(names.size()),
      .positions = Positions::names};
  std::byte* const block = grow(out, header.bytes);
  std::memset(block, 0, header.bytes);
  std::memcpy(block, &header, sizeof(header));
  std::uint32_t end = 0;
  for (std::size_t at = 0; at < names.size(); ++at) {
    std::ranges::copy(names[at].name, reinterpret_cast<char*>(block + layout.text + end));
    end += static_cast<std::uint32_t>(names[at].name.size());
    reinterpret_cast<std::uint64_t*>(block + layout.ids)[at] = names[at].id;
    reinterpret_cast<std::uint32_t*>(block + layout.ends)[at] = end;
  }
}

}  // namespace

void encode_entries(std::span<const Entry> entries, std::span<const double> imaginary,
                    Symmetry symmetry, Buffer<std::byte>& out) {
  const std::size_t blocks = pieces_in(entries.size(), most_block_entries);
  for (std::size_t block = 0; block < blocks; ++block) {
    const Share share{entries.size(), block, blocks};
    run_widest([&] {
      BlockEncoder{entries.subspan(share.begin, share.size()),
                   imaginary.empty() ? imaginary : imaginary.subspan(share.begin, share.size()),
                   symmetry}
          .append_to(out);
    });
  }
}

void encode_names(std::span<const NamedId> names, Buffer<std::byte>& out) {
  constexpr std::size_t most_text = most_block_bytes / 2;
  while (!names.empty()) {
    std::size_t count = 0;
    std::size_t text_bytes = 0;
    while (count < std::min(names.size(), most_block_entries) &&
           text_bytes + names[count].name.size() <= most_text)
      text_bytes += names[count++].name.size();
    if (count == 0) throw InputError{"a name is too long"};
    encode_name_block(names.first(count), text_bytes, out);
    names = names.subspan(count);
  }
}

}  // namespace weir
