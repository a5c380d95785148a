#include <algorithm>
#include <queue>
#include <ranges>

#include <weir/operators/linalg/laplacian_factor.hpp>

namespace weir {
namespace {

// Its list, its pivot and its place in the queue.
constexpr std::size_t bytes_per_vertex = 96;

}  // namespace

LaplacianFactor::LaplacianFactor(std::uint32_t vertices, std::size_t bytes)
    : vertices_{vertices},
      room_{(to_index(bytes) - to_index(vertices * bytes_per_vertex)) / to_index(sizeof(Link))} {
  if (room_ < 0) return;
  neighbours_.resize(vertices);
  is_eliminated_.resize(vertices);
}

void LaplacianFactor::gather(std::vector<Link>& links) {
  std::ranges::sort(links, {},
                    [](const Link& link) { return std::pair{link.vertex, link.weight}; });
  std::size_t kept = 0;
  for (const Link& link : links) {
    if (kept > 0 && links[kept - 1].vertex == link.vertex) {
      links[kept - 1].weight += link.weight;
    } else {
      links[kept++] = link;
    }
  }
  links.resize(kept);
  std::ranges::sort(links, {},
                    [](const Link& link) { return std::pair{link.weight, link.vertex}; });
}

// A full list first drops its dead and repeated links, and grows only if few of them were.
void LaplacianFactor::append(std::uint32_t vertex, Link link) {
  std::vector<Link>& own = neighbours_[vertex];
  if (own.size() == own.capacity()) {
    std::erase_if(own, [&](const Link& each) { return is_eliminated_[each.vertex]; });
    gather(own);
    room_ += to_index(own.capacity());
    own.reserve(own.size() + own.size() / 2 + 2);
    room_ -= to_index(own.capacity());
  }
  own.push_back(link);
}

// Each link is joined to one heavier, by chance in proportion to that one's weight.
void LaplacianFactor::join(std::span<const Link> links) {
  sums_.assign(1, 0);
  for (const Link& link : links) sums_.push_back(sums_.back() + link.weight);
  for (std::size_t at = 0; at + 1 < links.size(); ++at) {
    const double rest = sums_.back() - sums_[at + 1];
    const double drawn = sums_[at + 1] + random_.uniform(draws_++) * rest;
    const auto after = to_size(std::ranges::upper_bound(sums_, drawn) - sums_.begin());
    const std::uint32_t other = links[std::clamp(after - 1, at + 1, links.size() - 1)].vertex;
    const double weight = links[at].weight * (rest / sums_.back());
    append(links[at].vertex, {other, weight});
    append(other, {links[at].vertex, weight});
  }
}

bool LaplacianFactor::add_star(std::vector<Link>& links) {
  if (room_ < 0) return false;
  gather(links);
  join(links);
  return room_ >= 0;
}

bool LaplacianFactor::factor() {
  if (room_ < 0) return false;
  using Waiting = std::pair<std::uint32_t, std::uint32_t>;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> queue;
  std::vector<std::uint32_t> degrees(vertices_);  // They hold while only leaves are eliminated.
  for (std::uint32_t vertex = 0; vertex < vertices_; ++vertex) {
    gather(neighbours_[vertex]);
    degrees[vertex] = static_cast<std::uint32_t>(neighbours_[vertex].size());
    queue.emplace(degrees[vertex], vertex);
  }
  while (!queue.empty() && room_ >= 0) {
    const auto [listed_degree, vertex] = queue.top();
    queue.pop();
    if (is_eliminated_[vertex]) continue;
    std::vector<Link>& own = neighbours_[vertex];
    std::erase_if(own, [&](const Link& each) { return is_eliminated_[each.vertex]; });
    gather(own);
    // Its place in the queue dates from before it gained neighbours.
    if (own.size() > listed_degree) {
      queue.emplace(own.size(), vertex);
      continue;
    }
    const std::vector<Link> links = std::exchange(own, {});
    is_eliminated_[vertex] = true;
    join(links);
    // A vertex that has lost a leaf may now be one, and a leaf is eliminated exactly.
    if (links.size() == 1 && --degrees[links.front().vertex] == 1)
      queue.emplace(1, links.front().vertex);
    const double total = sums_.back();
    pivots_.push_back(
        {vertex, static_cast<std::uint32_t>(links.size()), total > 0 ? 1 / total : 0});
    for (const Link& link : links)
      shares_.push_back({link.vertex, total > 0 ? link.weight / total : 0});
    room_ += to_index(links.capacity() - links.size());
  }
  neighbours_ = {};
  return room_ >= 0;
}

void LaplacianFactor::solve(Matrix& vectors) const {
  auto share = shares_.begin();
  for (const Pivot& pivot : pivots_) {
    for (std::uint32_t link = 0; link < pivot.links; ++link, ++share)
      vectors.col(share->vertex) += share->weight * vectors.col(pivot.vertex);
    vectors.col(pivot.vertex) *= pivot.inverse;
  }
  for (const Pivot& pivot : pivots_ | std::views::reverse) {
    for (std::uint32_t link = 0; link < pivot.links; ++link) {
      --share;
      vectors.col(pivot.vertex) += share->weight * vectors.col(share->vertex);
    }
  }
}

}  // namespace weir
