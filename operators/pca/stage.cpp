#include <algorithm>
#include <numeric>

#include <weir/operators/pca/stage.hpp>

namespace weir {

std::size_t Stage::add_table(const Table& table, std::size_t first) {
  Panel one_row;
  one_row.reshape(table.keys.size() + 1, 0, 1);
  std::vector<Feature> row;
  for (std::size_t record = first; record < table.batch.records(); one_row.rows = 0) {
    const std::size_t next = table.binding.append(table.batch, table.screening, record, one_row);
    if (one_row.rows == 0) break;
    row.clear();
    for (std::size_t at = 0; at < table.keys.size(); ++at) {
      if (const double value = one_row.values(to_index(at) + 1, 0); value != 0)
        row.push_back({table.keys[at], value});
    }
    if (!add(row)) return record;
    record = next;
  }
  return table.batch.records();
}

std::pair<std::vector<Index>, Chunk> order_by_ids(std::span<const std::uint64_t> keys,
                                                  const StageFacts& facts) {
  std::vector<std::uint64_t> own(keys.size());
  std::ranges::transform(keys, own.begin(), facts.id_of);
  std::vector<Index> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index at) { return own[to_size(at)]; });
  const Chunk ids = Chunk::allocate(keys.size() * sizeof(std::uint64_t));
  std::ranges::transform(order, ids.as<std::uint64_t>().begin(),
                         [&](Index at) { return own[to_size(at)]; });
  return {std::move(order), ids};
}

std::size_t block_bytes(const MemoryPlan& plan) { return std::min(plan.state / 8, 32_MiB); }

}  // namespace weir
