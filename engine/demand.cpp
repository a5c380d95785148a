#include <weir/engine/demand.hpp>
#include <weir/engine/error.hpp>

namespace weir {

void Demand::include(const Demand& other) {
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
  if (known_columns.empty()) known_columns = other.known_columns;
}

}  // namespace weir
