#include <algorithm>

#include <weir/operators/regression/effects/level_graph.hpp>

namespace weir {
namespace {

// Fewer levels, such as years, are well linked.
constexpr std::size_t least_levels_in_graph = 200;

struct GroupLink {
  std::uint32_t group;
  LaplacianFactor::Link link;
};

/// A group whose rows lie in several parts is joined up through one level of its earlier ones.
bool add_bucket(LaplacianFactor& graph, const EffectIndex& index, const EffectIndex::Bucket& bucket,
                std::size_t effect) {
  EffectIndex::Rows rows;
  std::vector<GroupLink> links;
  std::vector<LaplacianFactor::Link> star;
  std::vector<LaplacianFactor::Link> heaviest(bucket.groups);
  for (const EffectIndex::Part& part : index.parts_of(bucket)) {
    rows.load(part);
    links.clear();
    for (Index row = 0; row < part.rows; ++row) {
      const std::uint32_t* const numbers = &rows.numbers[to_size(row) * index.effects()];
      if (numbers[0] != bucket.groups)
        links.push_back({numbers[0], {numbers[effect], rows.weight(row)}});
    }
    std::ranges::sort(links, {}, &GroupLink::group);
    for (std::size_t at = 0; at < links.size();) {
      const std::uint32_t group = links[at].group;
      star.assign(heaviest[group].weight > 0 ? 1 : 0, heaviest[group]);
      for (; at < links.size() && links[at].group == group; ++at) star.push_back(links[at].link);
      if (!graph.add_star(star)) return false;
      heaviest[group] = star.back();
    }
  }
  return true;
}

}  // namespace

std::optional<LaplacianFactor> factor_of_levels(const EffectIndex& index) {
  const std::vector<std::uint32_t>& firsts = index.first_levels;
  std::size_t effects = 1;
  while (effects + 1 < firsts.size() &&
         firsts[effects + 1] - firsts[effects] >= least_levels_in_graph)
    ++effects;
  // A correction of the effects holds them twice.
  const std::size_t reserved = index.levels * to_size(index.plan.stride) * sizeof(double);
  LaplacianFactor graph{firsts[effects],
                        index.plan.graph_bytes - std::min(index.plan.graph_bytes, reserved)};
  for (std::size_t effect = 1; effect <= effects; ++effect) {
    for (const EffectIndex::Bucket& bucket : index.buckets) {
      if (!add_bucket(graph, index, bucket, effect)) return std::nullopt;
    }
  }
  return graph.factor() ? std::optional{std::move(graph)} : std::nullopt;
}

}  // namespace weir
