#include <weir/engine/error.hpp>
#include <weir/operators/eigen/intake/two_sides.hpp>

namespace weir {

void require_room_for_sides(const Batch& batch) {
  for (std::size_t at = 0; at < batch.entries.size(); ++at) {
    // The hash of a name can spare its highest bit.
    const auto is_too_large = [&](std::uint64_t id, std::size_t end) {
      return id >> 63U != 0 && (!batch.schema->named || batch.names[2 * at + end].empty());
    };
    if (is_too_large(batch.entries[at].row, 0) || is_too_large(batch.entries[at].column, 1))
      throw RecordError{at, "where rows and columns are two sets, their ids must be below 2^63"};
  }
}

void separate_sides(const Batch& batch, Batch& edges) {
  const Schema& schema = *batch.schema;
  const bool plain = schema.symmetry == Symmetry::general || schema.symmetry == Symmetry::edge_list;
  if (schema.complex || !plain)
    throw InputError{"`bipartite=true` needs an edge list, or a real and general matrix"};
  require_room_for_sides(batch);
  edges = batch;
  edges.schema = std::make_shared<Schema>(Schema{.input = schema.input,
                                                 .symmetry = Symmetry::edge_list,
                                                 .named = schema.named,
                                                 .bipartite = true});
  for (Entry& edge : edges.entries) {
    edge.row = 2 * edge.row;
    edge.column = 2 * edge.column + 1;
  }
}

std::string spell_id(std::uint64_t id, std::string_view name, bool bipartite) {
  std::string own = name.empty() ? std::to_string(bipartite ? id / 2 : id) : std::string{name};
  if (!bipartite) return own;
  return (id % 2 == 0 ? "left:" : "right:") + own;
}

}  // namespace weir
