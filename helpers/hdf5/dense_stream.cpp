#include <algorithm>
#include <cstring>
#include <limits>

#include <common/watchdog.hpp>

#include "matrix_streams.hpp"
#include "run_writer.hpp"
#include "tiles.hpp"

namespace weir::hdf5 {
namespace {

/// Returns how many values are not zero.
template <typename Word>
std::size_t drop_zeros(const char* __restrict row, std::uint32_t width, bool floats,
                       char* __restrict values, std::uint32_t* __restrict indices) {
  // A float is zero whatever its sign.
  const Word telling_bits = std::numeric_limits<Word>::max() >> (floats ? 1U : 0U);
  std::size_t count = 0;
  for (std::uint32_t column = 0; column < width; ++column) {
    Word word = 0;
    std::memcpy(&word, row + std::size_t{column} * sizeof(Word), sizeof(Word));
    std::memcpy(values + count * sizeof(Word), &word, sizeof(Word));
    indices[count] = column;
    count += (word & telling_bits) != 0 ? 1 : 0;
  }
  return count;
}

/// Whole rows are put together from a band of tiles that lie side by side. If the band does not
/// fit in memory, it is read once for each slab of its rows that does.
struct Slabs {
  [[nodiscard]] hsize_t band_of(hsize_t row) const { return row - row % tile.row; }

  /// Where the slab that starts at `row` ends.
  [[nodiscard]] hsize_t end_of(hsize_t row) const {
    return std::min({row + rows, band_of(row) + tile.row, extent.row});
  }

  /// Moves on to the next tile of a slab, or to the first of the next slab.
  void advance(Place& place) const {
    place.column += tile.column;
    if (place.column >= extent.column) place = {end_of(place.row), 0};
  }

  Place extent;
  Place tile;
  hsize_t rows;
};

}  // namespace

void stream_dense(const CellMatrix& matrix, helper::Channel& channel) {
  Tiles tiles{matrix.values, channel, channel.spare() / 4};
  const ValueType& type = tiles.type();
  RunWriter writer{matrix, type, channel};
  writer.reserve(matrix.features);

  Slabs slabs{.extent = tiles.extent(), .tile = tiles.tile(), .rows = tiles.tile().row};
  const std::size_t row_bytes = matrix.features * type.bytes;
  const std::size_t tile_row_bytes = slabs.tile.column * type.bytes;
  const bool whole_rows = slabs.tile.column >= matrix.features;
  Buffer<char> slab;
  if (!whole_rows) {
    // The least room is a bound for files that need it, and too much to take by choice.
    const std::size_t room = channel.spare() - std::min(channel.spare(), helper::least_room / 2);
    slabs.rows =
        std::clamp<hsize_t>(std::max(room, channel.spare() / 2) / row_bytes, 1, slabs.tile.row);
    channel.claim(slabs.rows * row_bytes, "holding one of its cells");
    slab.resize(slabs.rows * row_bytes);
  }
  tiles.start([slabs, next = Place{}]() mutable -> std::optional<Place> {
    if (next.row >= slabs.extent.row) return std::nullopt;
    const Place corner{slabs.band_of(next.row), next.column};
    slabs.advance(next);
    return corner;
  });

  const auto write_cell = [&](hsize_t cell, const char* row) {
    std::size_t count = 0;
    with_word(type.bytes, [&]<typename Word>(Word) {
      count = drop_zeros<Word>(row, matrix.features, type.kind == 'f', writer.values(),
                               writer.indices());
    });
    channel.set_progress(cell, matrix.cells);
    writer.write(static_cast<std::uint32_t>(cell), count);
    helper::heartbeat();
  };
  for (hsize_t first = 0; first < matrix.cells; first = slabs.end_of(first)) {
    const hsize_t rows = slabs.end_of(first) - first;
    if (whole_rows) {
      const char* const tile = tiles.next().data();
      for (hsize_t row = 0; row < rows; ++row) write_cell(first + row, tile + row * tile_row_bytes);
      continue;
    }
    for (std::size_t offset = 0; offset < row_bytes; offset += tile_row_bytes) {
      const char* const from =
          tiles.next().data() + (first - slabs.band_of(first)) * tile_row_bytes;
      for (hsize_t row = 0; row < rows; ++row) {
        std::memcpy(slab.data() + row * row_bytes + offset, from + row * tile_row_bytes,
                    std::min(tile_row_bytes, row_bytes - offset));
      }
    }
    for (hsize_t row = 0; row < rows; ++row) write_cell(first + row, slab.data() + row * row_bytes);
  }
}

}  // namespace weir::hdf5
