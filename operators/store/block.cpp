#include <algorithm>
#include <cstring>
#include <numeric>

#include <weir/engine/snapshot.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/store/row_block.hpp>

namespace weir {
namespace {

/// Fields of `bits` bits that lie end to end. At least 8 bytes of the block follow them.
class PackedFields {
 public:
  PackedFields(const std::byte* bytes, unsigned bits)
      : bytes_{bytes}, bits_{bits}, mask_{bits == 64 ? ~std::uint64_t{0} : (1ULL << bits) - 1} {}

  std::uint64_t operator[](std::size_t at) const {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes_ + at * bits_ / 8, sizeof(word));
    return word >> (at * bits_ % 8) & mask_;
  }

 private:
  const std::byte* bytes_;
  std::size_t bits_;
  std::uint64_t mask_;
};

template <typename Set>
void decode_values(const std::byte* bytes, ValueForm form, std::size_t count, const Set& set) {
  const auto* const doubles = reinterpret_cast<const double*>(bytes);
  const auto* const floats = reinterpret_cast<const float*>(bytes);
  if (form == ValueForm::constant) {
    const double value = doubles[0];
    for (std::size_t at = 0; at < count; ++at) set(at, value);
  } else if (form == ValueForm::single) {
    for (std::size_t at = 0; at < count; ++at) set(at, floats[at]);
  } else if (form == ValueForm::full) {
    for (std::size_t at = 0; at < count; ++at) set(at, doubles[at]);
  }
}

void require_sound(bool sound) { Snapshot::expect(sound, "store"); }

bool covers(std::uint64_t lowest, std::uint64_t highest, std::uint64_t first,
            std::uint64_t length) {
  return lowest <= first && first <= highest && length - 1 <= highest - first;
}

}  // namespace

Block::Block(std::span<const std::byte> bytes, double weight) : weight_{weight} {
  require_sound(bytes.size() >= sizeof(header_));
  std::memcpy(&header_, bytes.data(), sizeof(header_));
  require_sound(header_.bytes >= sizeof(header_) && header_.bytes % 8 == 0 &&
                header_.bytes <= std::min(bytes.size(), most_block_bytes));
  bytes_ = bytes.first(header_.bytes);
}

void Block::check() const {
  const BlockHeader& header = header_;
  require_sound(header.count > 0 && header.count <= most_block_entries &&
                header.positions <= Positions::rows && header.symmetry <= Symmetry::edge_list);
  if (has_names()) {
    const NameLayout layout{header.count};
    require_sound(header.runs == 0 && layout.text <= bytes_.size());
    const std::span ends{at<std::uint32_t>(layout.ends), header.count};
    require_sound(std::ranges::is_sorted(ends) && ends.back() <= bytes_.size() - layout.text);
    return;
  }
  require_sound(header.lowest_row <= header.highest_row &&
                header.lowest_column <= header.highest_column);
  if (has_rows()) {
    RowBlock{*this}.check();
    return;
  }
  require_sound(header.real != ValueForm::absent && header.partial == 0 &&
                std::max(header.real, header.imaginary) <= ValueForm::full &&
                has_runs() == (header.positions != Positions::packed) && header.unary_bits <= 16 &&
                header.unary_bits <= std::bit_width(header.highest_row - header.lowest_row));
  const BlockLayout layout{header};
  require_sound(layout.end == bytes_.size() && (header.unary_bits == 0 || layout.row_bits < 64));
  std::uint64_t listed = 0;
  for (const Run& run : runs()) {
    const bool along_rows = header.positions == Positions::row_runs;
    require_sound(
        run.length > 0 && run.length <= header.count &&
        covers(header.lowest_row, header.highest_row, run.row, along_rows ? 1 : run.length) &&
        covers(header.lowest_column, header.highest_column, run.column,
               along_rows ? run.length : 1));
    listed += run.length;
  }
  if (!has_runs()) {
    for (std::size_t word = layout.unary; word < layout.real; word += 8)
      listed += static_cast<std::uint64_t>(std::popcount(*at<std::uint64_t>(word)));
  }
  require_sound(listed == header.count || (!has_runs() && header.unary_bits == 0));
}

void Block::decode(EntryList& list) const {
  list.entries.resize(header_.count);
  list.imaginary.resize(header_.imaginary == ValueForm::absent ? 0 : header_.count);
  if (has_rows()) {
    RowBlock{*this}.decode(weight_, list.entries);
    return;
  }
  const BlockLayout layout{header_};
  Entry* const entries = list.entries.data();
  if (has_runs()) {
    const std::uint64_t down = header_.positions == Positions::column_runs ? 1 : 0;
    Entry* next = entries;
    for (const Run& run : runs()) {
      for (std::uint64_t step = 0; step < run.length; ++step)
        *next++ = {run.row + step * down, run.column + step * (1 - down), 0};
    }
  } else {
    run_widest([&] { decode_packed(list.entries); });
  }
  const double weight = weight_;
  decode_values(at<std::byte>(layout.real), header_.real, header_.count,
                [&](std::size_t at, double value) { entries[at].value = weight * value; });
  decode_values(at<std::byte>(layout.imaginary), header_.imaginary, header_.count,
                [&](std::size_t at, double value) { list.imaginary[at] = weight * value; });
}

void Block::decode_packed(std::span<Entry> entries) const {
  const BlockLayout layout{header_};
  const BlockHeader header = header_;
  const PackedFields rows{at<std::byte>(layout.rows), layout.row_bits};
  const PackedFields columns{at<std::byte>(layout.columns), layout.column_bits};
  // Tables are sized by the header, so no id may pass its bounds, whatever a state file says.
  const auto set = [&](std::size_t at, std::uint64_t leading) {
    entries[at].row =
        header.lowest_row + std::min(leading | rows[at], header.highest_row - header.lowest_row);
    entries[at].column =
        header.lowest_column + std::min(columns[at], header.highest_column - header.lowest_column);
  };
  if (header.unary_bits == 0) {
    for (std::size_t at = 0; at < entries.size(); ++at) set(at, 0);
    return;
  }
  // Elias-Fano: the i-th set bit lies at i plus the leading bits of the i-th row.
  const auto* const unary = at<std::uint64_t>(layout.unary);
  for (std::size_t word = 0, at = 0; at < entries.size(); ++word) {
    for (std::uint64_t bits = unary[word]; bits != 0; bits &= bits - 1, ++at)
      set(at, (64 * word + static_cast<std::size_t>(std::countr_zero(bits)) - at)
                  << layout.row_bits);
  }
}

std::span<const Run> Block::runs() const { return {at<Run>(sizeof(BlockHeader)), header_.runs}; }

std::span<const double> Block::values(Buffer<double>& buffer) const {
  const std::size_t offset = BlockLayout{header_}.real;
  if (header_.real == ValueForm::full) return {at<double>(offset), header_.count};
  const std::span<double> values = at_least(buffer, header_.count);
  run_widest([&] {
    decode_values(at<std::byte>(offset), header_.real, header_.count,
                  [&](std::size_t at, double value) { values[at] = value; });
  });
  return values;
}

double Block::constant() const {
  return *at<double>(has_rows() ? RowLayout{header_}.values : BlockLayout{header_}.real);
}

std::uint64_t Block::named_id(std::size_t place) const {
  return at<std::uint64_t>(NameLayout{header_.count}.ids)[place];
}

std::string_view Block::name(std::size_t place) const {
  const NameLayout layout{header_.count};
  const auto* const ends = at<std::uint32_t>(layout.ends);
  const std::uint32_t begin = place == 0 ? 0 : ends[place - 1];
  return {at<char>(layout.text + begin), ends[place] - begin};
}

void move_ids(std::span<std::byte> blocks, std::uint64_t rows, std::uint64_t columns) {
  each_block(blocks, [&](const Block& block) {
    std::byte* const start = blocks.data() + (block.bytes().data() - blocks.data());
    BlockHeader header = block.header();
    if (block.has_names()) {
      auto* const ids = reinterpret_cast<std::uint64_t*>(start + NameLayout{header.count}.ids);
      for (std::uint64_t& id : std::span{ids, header.count}) id += rows;
      return;
    }
    header.lowest_row += rows;
    header.highest_row += rows;
    header.lowest_column += columns;
    header.highest_column += columns;
    require_sound(header.lowest_row <= header.highest_row &&
                  header.lowest_column <= header.highest_column);
    std::memcpy(start, &header, sizeof(header));
    if (!block.has_runs()) return;
    for (Run& run : std::span{reinterpret_cast<Run*>(start + sizeof(header)), header.runs})
      run = {run.row + rows, run.column + columns, run.length};
  });
}

}  // namespace weir
