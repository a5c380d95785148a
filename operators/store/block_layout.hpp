#pragma once

#include <bit>

#include <weir/operators/store/block.hpp>

namespace weir {

/// Where the sections of a block of entries lie, as byte offsets that follow from its header.
struct BlockLayout {
  explicit BlockLayout(const BlockHeader& header)
      : row_bits{bits_for(header.highest_row - header.lowest_row, header.unary_bits)},
        column_bits{bits_for(header.highest_column - header.lowest_column, 0)} {
    const std::size_t count = header.count;
    std::size_t offset = rows;
    if (header.positions == Positions::packed) {
      columns = rows + bytes_for(count * row_bits);
      unary = columns + bytes_for(count * column_bits);
      const std::size_t buckets = std::size_t{1} << header.unary_bits;
      offset = unary + (header.unary_bits > 0 ? bytes_for(count + buckets) : 0);
    } else {
      offset += header.runs * sizeof(Run);
    }
    real = offset;
    imaginary = real + bytes_for(header.real, count);
    end = imaginary + bytes_for(header.imaginary, count);
  }

  /// A field of up to 56 bits can be read with one load, wherever it starts.
  static unsigned bits_for(std::uint64_t highest, unsigned left_out) {
    const unsigned bits = static_cast<unsigned>(std::bit_width(highest)) - left_out;
    return bits > 56 ? 64 : bits;
  }

  static std::size_t bytes_for(std::size_t bits) { return (bits + 63) / 64 * 8; }

  static std::size_t bytes_for(ValueForm form, std::size_t count) {
    if (form == ValueForm::absent) return 0;
    if (form == ValueForm::constant) return sizeof(double);
    if (form == ValueForm::byte) return bytes_for(count * 8);
    return bytes_for(count * (form == ValueForm::single ? 32 : 64));
  }

  unsigned row_bits;
  unsigned column_bits;
  std::size_t rows = sizeof(BlockHeader);  ///< Or the runs.
  std::size_t columns = 0;
  std::size_t unary = 0;
  std::size_t real = 0;
  std::size_t imaginary = 0;
  std::size_t end = 0;
};

/// A block of rows has each one's id less the lowest and its end, in 16 bits each, and then the
/// columns less the lowest and the values.
struct RowLayout {
  explicit RowLayout(const BlockHeader& header)
      : ends{rows + BlockLayout::bytes_for(header.runs * std::size_t{16})},
        columns{ends + (ends - rows)},
        values{columns + BlockLayout::bytes_for(header.count * header.column_bytes() * 8)},
        end{values + BlockLayout::bytes_for(header.real, header.count)} {}

  std::size_t rows = sizeof(BlockHeader);
  std::size_t ends;
  std::size_t columns;
  std::size_t values;
  std::size_t end;
};

/// A block of names has their ids, where each name ends, and then the text.
struct NameLayout {
  explicit NameLayout(std::size_t count)
      : ends{ids + count * sizeof(std::uint64_t)}, text{ends + count * sizeof(std::uint32_t)} {}

  std::size_t ids = sizeof(BlockHeader);
  std::size_t ends;
  std::size_t text;
};

}  // namespace weir
