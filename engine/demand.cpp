#include <weir/engine/demand.hpp>
#include <weir/engine/error.hpp>

namespace weir {

void Demand::include(const Demand& other) {
  if (records != other.records && other.records != Records::natural) {
    const bool clash = records != Records::natural &&
                       (records == Records::entries || other.records == Records::entries);
    if (clash)
      throw OptionError{"one pass cannot feed both a sketch of entries and a sketch of rows"};
    records = records == Records::natural ? other.records : Records::rows;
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
  if (known_columns.empty()) known_columns = other.known_columns;
}

}  // namespace weir
