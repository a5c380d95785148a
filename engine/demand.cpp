#include <algorithm>

#include <weir/engine/demand.hpp>
#include <weir/engine/error.hpp>

namespace weir {

namespace {

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, lowercase(name), lowercase) > 0;
}

bool needs_values(const Demand& demand, const std::string& column) {
  if (has_name(demand.ids, column)) return has_name(demand.valued_ids, column);
  return demand.columns.empty() || has_name(demand.columns, column);
}

/// How a column is spelled must not depend on who else reads it, or its groups would.
void include_ids(Demand& own, const Demand& other) {
  std::vector<std::string> ids = own.ids;
  ids.insert(ids.end(), other.ids.begin(), other.ids.end());
  std::vector<std::string> valued;
  std::erase_if(ids, [&](const std::string& name) {
    return (needs_values(own, name) && !own.reads_spellings) ||
           (needs_values(other, name) && !other.reads_spellings);
  });
  for (const std::string& name : ids) {
    if (needs_values(own, name) || needs_values(other, name)) valued.push_back(name);
  }
  own.ids = std::move(ids);
  own.valued_ids = std::move(valued);
  own.reads_spellings &= other.reads_spellings;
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
  include_ids(*this, other);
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
