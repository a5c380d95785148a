#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include <weir/engine/batch.hpp>

// The unit in which a store keeps entries and names; docs/formats.md specifies it.
namespace weir {

/// How the positions of a block's entries are written.
enum class Positions : std::uint8_t {
  packed,       ///< Each id less the lowest, in as few bits as the highest needs.
  row_runs,     ///< Runs of neighbours along rows, as in a dense array.
  column_runs,  ///< The same down columns.
  names,        ///< The block has no entries, but ids and their names.
  rows,         ///< Compressed sparse rows; see RowBlock.
  table,        ///< Whole rows without ids, column by column; see TableBlock.
};

/// The narrowest form that loses nothing. Only rows have the form `byte`.
enum class ValueForm : std::uint8_t { absent, constant, single, full, byte };

inline bool fits_float(double value) {
  return std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
}

struct BlockHeader {
  std::uint32_t bytes;  ///< Of the whole block; a multiple of 8.
  std::uint32_t count;  ///< Of entries or names.
  std::uint64_t lowest_row;
  std::uint64_t highest_row;
  std::uint64_t lowest_column;
  std::uint64_t highest_column;
  std::uint16_t runs;  ///< Or rows.
  Positions positions;
  /// Packed entries are sorted by that many leading bits of their row, which are kept in unary.
  std::uint8_t unary_bits;
  Symmetry symmetry;
  ValueForm real;
  ValueForm imaginary;
  std::uint8_t partial;  ///< Its one row goes on in the blocks beside it.

  /// What rows take for each column. Dense ones list none.
  [[nodiscard]] std::size_t column_bytes() const {
    const std::uint64_t span = highest_column - lowest_column;
    if (span < count && runs * (span + 1) == count) return 0;
    if (span >> 16U == 0) return sizeof(std::uint16_t);
    return span >> 32U == 0 ? sizeof(std::uint32_t) : sizeof(std::uint64_t);
  }
};

inline constexpr std::size_t most_block_entries = 16384;
inline constexpr std::size_t most_block_bytes = 33 * most_block_entries;

/// Entries as they were listed, with their imaginary parts if they are complex.
struct EntryList {
  Buffer<Entry> entries;
  Buffer<double> imaginary;
};

/// The first entry of a run, and how many it has.
struct Run {
  std::uint64_t row;
  std::uint64_t column;
  std::uint64_t length;
};

/// A view of one block.
class Block {
 public:
  /// `bytes` begins with a block, and is aligned to 8. `weight` multiplies its values.
  explicit Block(std::span<const std::byte> bytes, double weight = 1);

  /// Throws an InputError unless reading the block is safe.
  void check() const;

  [[nodiscard]] const BlockHeader& header() const { return header_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  [[nodiscard]] double weight() const { return weight_; }
  [[nodiscard]] bool has_names() const { return header_.positions == Positions::names; }
  [[nodiscard]] bool has_rows() const { return header_.positions == Positions::rows; }
  [[nodiscard]] bool has_runs() const { return header_.runs > 0 && !has_rows(); }

  /// The entries may come in another order than they were given in.
  void decode(EntryList& list) const;

  [[nodiscard]] std::span<const Run> runs() const;

  /// The real parts alone, without the weight. They are put in `buffer` unless they are stored so.
  [[nodiscard]] std::span<const double> values(Buffer<double>& buffer) const;

  /// The value of every entry, without the weight, if the real part's form is `constant`.
  [[nodiscard]] double constant() const;

  [[nodiscard]] std::uint64_t named_id(std::size_t at) const;
  [[nodiscard]] std::string_view name(std::size_t at) const;

 private:
  template <typename T>
  [[nodiscard]] const T* at(std::size_t offset) const {
    return reinterpret_cast<const T*>(bytes_.data() + offset);
  }

  void decode_packed(std::span<Entry> entries) const;

  BlockHeader header_{};
  std::span<const std::byte> bytes_;
  double weight_;
};

/// Calls `visit(block)` for each of several blocks that lie end to end in memory.
template <typename Visit>
void each_block(std::span<const std::byte> bytes, const Visit& visit) {
  while (!bytes.empty()) {
    const Block block{bytes};
    visit(block);
    bytes = bytes.subspan(block.bytes().size());
  }
}

/// Appends the entries to `out` as one or more blocks. `imaginary` may be empty.
void encode_entries(std::span<const Entry> entries, std::span<const double> imaginary,
                    Symmetry symmetry, Buffer<std::byte>& out);

/// Adds an offset to every row of some blocks, or to every id that they name, and one to every
/// column.
void move_ids(std::span<std::byte> blocks, std::uint64_t rows, std::uint64_t columns = 0);

struct NamedId {
  std::uint64_t id;
  std::string_view name;
};

void encode_names(std::span<const NamedId> names, Buffer<std::byte>& out);

}  // namespace weir
