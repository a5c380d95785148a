#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <weir/engine/parallel.hpp>
#include <weir/operators/store/block.hpp>

namespace weir {

/// Where each numbered row lies in a vector, and which tile an entry belongs to.
///
/// Rows are cut into *stripes*, two of which fit in memory; as a rule there is just one. The rows
/// of a stripe are dealt out to *groups* in turn, so that all groups have as many entries. The
/// entries between two groups are one *task* of a product, and tasks that share no group run side
/// by side. A group is cut into *slabs* of 2¹⁶ rows, and two slabs make a *tile*.
class TileLayout {
 public:
  static constexpr unsigned slab_bits = 16;

  /// Two stripes of `planes` planes, of two vectors, must fit `bytes`; unless two whole vectors do.
  TileLayout(std::size_t rows, std::uint64_t entries, std::size_t planes, std::size_t bytes);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t groups() const { return std::size_t{1} << group_bits_; }
  [[nodiscard]] std::size_t stripes() const { return stripes_; }
  [[nodiscard]] std::size_t stripe_start(std::size_t stripe) const {
    return stripe << stripe_bits_;
  }
  [[nodiscard]] std::size_t stripe_size(std::size_t stripe) const {
    return std::min(rows_, stripe_start(stripe + 1)) - stripe_start(stripe);
  }

  /// Within its stripe.
  [[nodiscard]] std::size_t group_start(std::size_t stripe, std::size_t group) const {
    const std::size_t size = stripe_size(stripe);
    return group * (size >> group_bits_) + std::min(group, size & (groups() - 1));
  }

  struct Place {
    std::uint64_t stripe;
    std::uint64_t group;
    std::uint64_t index;  ///< In the group.
  };

  [[nodiscard]] Place place(std::uint64_t number) const {
    return {number >> stripe_bits_, number & (groups() - 1),
            (number & (stripe_start(1) - 1)) >> group_bits_};
  }

  [[nodiscard]] std::uint64_t task(std::uint64_t row_stripe, std::uint64_t column_stripe,
                                   std::uint64_t row_group, std::uint64_t column_group) const {
    const std::uint64_t stripe_pair = row_stripe * (row_stripe + 1) / 2 + column_stripe;
    return (stripe_pair << group_bits_ | row_group) << group_bits_ | column_group;
  }

  /// The sort key of an entry whose row's number is not below its column's: its tile, one bit for
  /// the imaginary plane, and its cell in the tile. So a tile goes through its rarer rows just
  /// once. Cells run by squares of 8192 and then 1024 rows, whose coordinates fit the second and
  /// the first cache, and in those by row XOR column, so that an addition hardly ever waits for the
  /// one before.
  [[nodiscard]] std::uint64_t key(std::uint64_t row_number, std::uint64_t column_number) const {
    const Place row = place(row_number);
    const Place column = place(column_number);
    const std::uint64_t own_task = task(row.stripe, column.stripe, row.group, column.group);
    const std::uint64_t tile =
        (own_task * slabs_ + (column.index >> slab_bits)) * slabs_ + (row.index >> slab_bits);
    const std::uint64_t cell = (row.index & 0xe000U) << 16U | (column.index & 0xe000U) << 13U |
                               (row.index & 0x1c00U) << 13U | (column.index & 0x1c00U) << 10U |
                               ((row.index ^ column.index) & 0x3ffU) << 10U | (row.index & 0x3ffU);
    return tile << 33U | cell;
  }

  static constexpr std::uint64_t imaginary_bit = std::uint64_t{1} << 32U;

  [[nodiscard]] std::uint64_t highest_key() const { return (tiles() << 33U) - 1; }

  struct Tile {
    std::uint32_t task;
    std::uint16_t row_slab;
    std::uint16_t column_slab;
    bool diagonal;
  };

  [[nodiscard]] Tile tile_of(std::uint64_t key) const;

  /// The row within its slab in the upper half, and the column in the lower.
  static std::uint32_t position_of(std::uint64_t key) {
    const auto cell = static_cast<std::uint32_t>(key);
    const std::uint32_t row = (cell >> 16U & 0xe000U) | (cell >> 13U & 0x1c00U) | (cell & 0x3ffU);
    const std::uint32_t column =
        (cell >> 13U & 0xe000U) | (cell >> 10U & 0x1c00U) | ((cell >> 10U ^ cell) & 0x3ffU);
    return row << 16U | column;
  }

 private:
  [[nodiscard]] std::uint64_t tiles() const { return task(stripes_, 0, 0, 0) * slabs_ * slabs_; }

  std::size_t rows_;
  unsigned stripe_bits_ = 31;
  unsigned group_bits_ = 0;
  std::size_t stripes_ = 1;
  std::size_t slabs_ = 1;  // In a group.
};

/// Some entries of a tile. Their positions follow, padded to 8 bytes, and then any values.
struct TileRun {
  std::uint16_t row_slab;
  std::uint16_t column_slab;
  std::uint16_t count;
  ValueForm form;
  bool imaginary;
  double constant;

  [[nodiscard]] std::size_t position_bytes() const { return pieces_in(count, 2) * 8; }
  [[nodiscard]] std::size_t bytes() const {
    const std::size_t values =
        form == ValueForm::single ? position_bytes() : count * sizeof(double);
    return sizeof(TileRun) + position_bytes() + (form == ValueForm::constant ? 0 : values);
  }
};

/// Runs of one task, end to end.
struct TilePiece {
  std::uint32_t task;
  Chunk runs;
};

}  // namespace weir
