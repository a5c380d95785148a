#pragma once

#include <cstddef>
#include <cstdint>

// What weir-hdf5 makes of a file. It depends on the matrix alone, and not on chunks, compression,
// threads or memory, so that its digest recognises the data. States keep those digests.
//
//   matrix FILE LAYER   a Header, the names of the genes, and runs
//   cells FILE LAYER    the names of the cells
//
// A name is its length in 4 bytes, and its text.
namespace weir::cell_stream {

inline constexpr std::size_t longest_name = 1U << 16U;

/// The entries of one gene come in runs of at most this many.
inline constexpr std::uint32_t longest_gene_run = 2048;

struct Header {
  std::uint32_t cells = 0;
  std::uint32_t genes = 0;
  std::uint8_t by_gene = 0;
  std::uint8_t value_kind = 'f';  ///< As in NumberType.
  std::uint8_t value_bytes = 0;
  std::uint8_t stored_bytes = 0;  ///< Of a value in the file, which tells its rounding.

  /// How many cells or genes the indices of a run choose from.
  [[nodiscard]] std::uint32_t index_limit() const { return by_gene != 0 ? cells : genes; }
  [[nodiscard]] std::size_t index_bytes() const { return index_limit() <= 1U << 16U ? 2 : 4; }
};

/// All entries of one cell, or some of one gene; never none. Their values follow, and then their
/// indices. Values come first because the first bytes of a stream must tell it from others.
struct Run {
  std::uint32_t id = 0;
  std::uint32_t entries = 0;
};

}  // namespace weir::cell_stream
