#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/engine/batch.hpp>

// In a bipartite graph, row i and column j are the vertices 2i and 2j + 1.
namespace weir {

/// Throws a RecordError for an id that has no bit to spare for its side.
void require_room_for_sides(const Batch& batch);

/// The edge list of a batch whose rows and columns are different sets of vertices.
void separate_sides(const Batch& batch, Batch& edges);

/// An id as the input spells it. `name` is empty unless it has one.
std::string spell_id(std::uint64_t id, std::string_view name, bool bipartite);

}  // namespace weir
