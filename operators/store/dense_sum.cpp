#include <algorithm>

#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/store/block_layout.hpp>
#include <weir/operators/store/dense_sum.hpp>

namespace weir {
namespace {

constexpr std::size_t blocks_per_segment = 8;

}  // namespace

double DenseSum::bytes_for(std::uint64_t order, bool complex) {
  return (complex ? 2 : 1) * square(static_cast<double>(order) + 1) / 2 * sizeof(double);
}

DenseSum::DenseSum(std::uint64_t first_id, std::uint64_t order, const HalfRule& rule,
                   EntryStore& store)
    : first_id_{first_id}, order_{order}, rule_{rule} {
  EntryList list;
  Buffer<std::byte> blocks;
  for (std::uint64_t row = 0, count = 0; row < order; ++row) {
    for (std::uint64_t column = 0; column <= row; ++column) {
      // Unlike values that no float holds, so that each gets a double of its own.
      const double placeholder = 0.1 + static_cast<double>(list.entries.size());
      list.entries.push_back({first_id + row, first_id + column, placeholder});
      if (rule.complex) list.imaginary.push_back(placeholder);
      const bool last = column + 1 == order;
      if (list.entries.size() < most_block_entries && !last) continue;
      encode_entries(list.entries, list.imaginary, Symmetry::general, blocks);
      list.entries.clear();
      list.imaginary.clear();
      if (++count % blocks_per_segment != 0 && !last) continue;
      adopt(blocks, store);
      blocks.clear();
    }
  }
  scale(0);
}

void DenseSum::adopt(const Buffer<std::byte>& blocks, EntryStore& store) {
  const Chunk& segment = segments_.emplace_back(Chunk::allocate(blocks.size()));
  segment.write(0, std::span{blocks});
  std::size_t offset = 0;
  each_block(blocks, [&](const Block& block) {
    const BlockLayout layout{block.header()};
    const std::size_t bytes = block.header().count * sizeof(double);
    blocks_.push_back(
        {segment.slice(offset + layout.real, bytes).as<double>(),
         segment.slice(offset + layout.imaginary, rule_.complex ? bytes : 0).as<double>()});
    offset += block.bytes().size();
  });
  store.adopt(segment);
}

bool DenseSum::add(const Block& block) {
  const BlockHeader& header = block.header();
  if (block.has_names() || std::min(header.lowest_row, header.lowest_column) < first_id_ ||
      std::max(header.highest_row, header.highest_column) - first_id_ >= order_)
    return false;
  block.decode(decoded_);
  rule_.apply(decoded_, header.symmetry);
  for (std::size_t at = 0; at < decoded_.entries.size(); ++at) {
    const Entry& entry = decoded_.entries[at];
    const std::uint64_t high = std::max(entry.row, entry.column) - first_id_;
    const std::uint64_t cell =
        high * (high + 1) / 2 + std::min(entry.row, entry.column) - first_id_;
    const double imaginary = rule_.complex ? decoded_.imaginary[at] : 0;
    const std::complex listed =
        rule_.listed({entry.value, entry.row < entry.column ? -imaginary : imaginary});
    const Values& values = blocks_[cell / most_block_entries];
    values.real[cell % most_block_entries] += listed.real();
    if (rule_.complex) values.imaginary[cell % most_block_entries] += listed.imag();
  }
  return true;
}

void DenseSum::scale(double factor) {
  for (const Values& values : blocks_) {
    as_vector(values.real) *= factor;
    as_vector(values.imaginary) *= factor;
  }
}

}  // namespace weir
