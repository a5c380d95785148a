#pragma once

#include <string>

#include <weir/engine/graph.hpp>

namespace weir {

/// Keeps the rows for which a condition such as `year > 2009 & site != "x"` is true, and so drops
/// those for which it is missing.
class RowFilter {
 public:
  /// Throws an OptionError with the place of a mistake.
  explicit RowFilter(const std::string& condition);

  /// For Graph::keeping(). It is empty for the condition TRUE.
  [[nodiscard]] const Filter& filter() const { return filter_; }

  /// For Graph::reading(): what the sinks need, and the columns of the condition.
  [[nodiscard]] Demand beside(Demand demand) const;

 private:
  Demand demand_;
  Filter filter_;
};

/// Has the graph read what `demand` and the condition need, and filter by that unless it is empty.
Graph& read_where(Graph& graph, const Demand& demand, const std::string& condition);

}  // namespace weir
