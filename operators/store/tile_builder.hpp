#pragma once

#include <vector>

#include <weir/operators/store/half_rule.hpp>
#include <weir/operators/store/row_numbers.hpp>
#include <weir/operators/store/tile_layout.hpp>

namespace weir {

/// Sorts the entries of a store into tiles, in the order of their tasks. Repeated positions and
/// the two triangles are added up. Tiles stay in memory as long as that leaves `keep_free` bytes.
std::vector<TilePiece> build_tiles(const EntryStore& store, const HalfRule& rule,
                                   RowNumbers numbers, const TileLayout& layout,
                                   const Workspace& workspace, std::size_t keep_free);

}  // namespace weir
