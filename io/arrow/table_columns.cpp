#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/arrow/table_columns.hpp>
#include <weir/io/formats/csv_totals.hpp>

namespace weir {
namespace {

void require_different_names(const std::vector<Column>& all) {
  std::unordered_set<std::string_view> names;
  for (const Column& column : all) {
    if (!names.insert(column.name).second)
      throw InputError{"two columns are called " + quote(column.name)};
  }
}

}  // namespace

std::vector<bool> choose_columns(const std::vector<Column>& all, const ArrowHeading& heading) {
  std::vector<bool> is_data = heading.is_data;
  is_data.resize(all.size(), true);
  const Demand& demand = heading.demand;
  std::vector<bool> used = demand.columns.empty() ? is_data : std::vector<bool>(all.size());
  const ColumnFinder finder{all};
  for (const auto* names : {&demand.columns, &demand.categorical}) {
    for (const std::string& name : *names) used[demand.find(finder, name)] = true;
  }
  const auto last = std::find(is_data.rbegin(), is_data.rend(), true);
  if (demand.last_column && last != is_data.rend())
    used[static_cast<std::size_t>(is_data.rend() - last) - 1] = true;
  return used;
}

std::vector<Column> all_columns(const ArrowHeading& heading, std::span<const SideColumn> beside) {
  std::vector<Column> all;
  all.reserve(heading.columns.size() + beside.size());
  for (const ArrowColumn& column : heading.columns) all.push_back({column.name});
  for (const SideColumn& column : beside) all.push_back({column.name});
  require_different_names(all);
  return all;
}

std::vector<std::size_t> order_of_columns(const std::vector<Column>& all,
                                          const ArrowHeading& heading) {
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  if (!heading.file || !heading.file->in_folder) return order;
  std::unordered_map<std::string_view, std::size_t> known;
  for (const std::string& name : heading.demand.field_names) known.emplace(name, known.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t at) {
    const auto found = known.find(all[at].name);
    return found != known.end() ? found->second : known.size();
  });
  return order;
}

std::vector<std::size_t> label_columns(const ArrowHeading& heading, const std::vector<bool>& used) {
  std::vector<std::size_t> places;
  if (TotalRows{heading.options, heading.demand}.are_kept()) return places;
  const bool takes_all = !heading.file || heading.file->reads_all_labels;
  for (std::size_t at = 0; at < heading.columns.size(); ++at) {
    if (heading.columns[at].is_text() && (used[at] || takes_all)) places.push_back(at);
  }
  return places;
}

std::vector<std::size_t> table_columns(const ArrowHeading& heading) {
  const std::vector<bool> used = choose_columns(all_columns(heading, {}), heading);
  std::vector<std::size_t> places = label_columns(heading, used);
  for (std::size_t at = 0; at < used.size(); ++at) {
    if (!used[at]) continue;
    heading.columns[at].require_readable();
    places.push_back(at);
  }
  return places;
}

}  // namespace weir
