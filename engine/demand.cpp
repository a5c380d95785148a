#include <algorithm>

#include <weir/engine/demand.hpp>
#include <weir/engine/error.hpp>

namespace weir {

namespace {

bool needs_values(const Demand& demand, const std::string& column) {
  const auto is_it = [&](const std::string& name) { return lowercase(name) == lowercase(column); };
  return (demand.columns.empty() || std::ranges::any_of(demand.columns, is_it)) &&
         std::ranges::none_of(demand.ids, is_it);
}

}  // namespace

std::size_t Demand::find(const ColumnFinder& finder, const std::string& name) const {
  try {
    return finder.find(name);
  } catch (const InputError& error) {
    if (!mentions.contains(name)) throw;
    throw InputError{mentions.at(name) + ": " + error.what()};
  }
}

void Demand::include(const Demand& other) {
  std::vector<std::string> all_ids = ids;
  all_ids.insert(all_ids.end(), other.ids.begin(), other.ids.end());
  std::erase_if(all_ids, [&](const std::string& name) {
    return needs_values(*this, name) || needs_values(other, name);
  });
  ids = std::move(all_ids);
  mentions.insert(other.mentions.begin(), other.mentions.end());
  const auto takes_split_rows = [](const Demand& demand) {
    return demand.split_rows || demand.records != Records::rows;
  };
  split_rows = takes_split_rows(*this) && takes_split_rows(other);
  in_order |= other.in_order;
  const auto takes_any = [](Records wanted) {
    return wanted == Records::natural || wanted == Records::matrix;
  };
  if (takes_any(records) && other.records != Records::natural) {
    records = other.records;
  } else if (records != other.records && !takes_any(other.records)) {
    if (records == Records::entries || other.records == Records::entries)
      throw OptionError{"one pass cannot feed both a sketch of entries and a sketch of rows"};
    records = Records::rows;
  }
  if (columns.empty() || other.columns.empty()) {
    columns.clear();
  } else {
    columns.insert(columns.end(), other.columns.begin(), other.columns.end());
  }
  last_column |= other.last_column;
  every_row |= other.every_row;
  labels |= other.labels;
  if (!bipartite) bipartite = other.bipartite;
  categorical.insert(categorical.end(), other.categorical.begin(), other.categorical.end());
  known_columns.insert(known_columns.begin(), other.known_columns.begin(),
                       other.known_columns.end());
}

}  // namespace weir
