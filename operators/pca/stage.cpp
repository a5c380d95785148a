#include <algorithm>

#include <weir/operators/pca/stage.hpp>

namespace weir {

bool Stage::add_dense(std::span<const std::uint64_t> keys, const VectorIn& values) {
  std::vector<Feature> row;
  row.reserve(keys.size());
  for (std::size_t at = 0; at < keys.size(); ++at) {
    if (values(to_index(at)) != 0) row.push_back({keys[at], values(to_index(at))});
  }
  return add(row);
}

std::size_t block_bytes(const MemoryPlan& plan) { return std::min(plan.state / 8, 32_MiB); }

}  // namespace weir
