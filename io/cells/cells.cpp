#include <algorithm>
#include <numeric>

#include <weir/engine/error.hpp>
#include <weir/io/cells/cells.hpp>

namespace weir {

void require_use_for_cells(const ReadOptions& options, const Demand& demand) {
  if (demand.records == Records::entries)
    throw InputError{"it holds cells and genes, not a symmetric matrix; take it to svd or pca"};
  if (options.transpose)
    throw InputError{"its cells are the samples already; leave out `samples=columns`"};
}

void make_names_unique(std::vector<std::string>& names) {
  // Sorted positions take a tenth of the memory of a hash set.
  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  const auto name_at = [&](std::size_t at) -> const std::string& { return names[at]; };
  std::ranges::stable_sort(order, {}, name_at);

  // New names cannot meet each other, since each shows the name and the number that it is made of.
  std::vector<std::pair<std::size_t, std::string>> renamed;
  std::size_t number = 0;
  for (std::size_t at = 1; at < order.size(); ++at) {
    const std::string& name = names[order[at]];
    if (name != names[order[at - 1]]) {
      number = 0;
      continue;
    }
    std::string numbered;
    do {
      numbered = name + '-' + std::to_string(++number);
    } while (std::ranges::binary_search(order, numbered, {}, name_at));
    renamed.emplace_back(order[at], std::move(numbered));
  }
  for (auto& [at, name] : renamed) names[at] = std::move(name);
}

}  // namespace weir
