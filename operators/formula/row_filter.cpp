#include <cmath>

#include <weir/operators/formula/evaluator.hpp>
#include <weir/operators/formula/row_filter.hpp>

namespace weir {

RowFilter::RowFilter(const std::string& condition) {
  const auto parsed = std::make_shared<const Expression>(parse_expression("where", condition));
  require_computable(*parsed);
  ColumnNeeds needs;
  needs.add(*parsed);
  demand_ = needs.demand();
  demand_.labels = false;
  const bool keeps_all = parsed->kind == Expression::Kind::number && parsed->number == 1;
  if (keeps_all) return;
  filter_ = [parsed, named = demand_](const Batch& batch, Buffer<std::uint32_t>& kept) {
    const std::optional<Batch> table = sparse_as_table(batch, named, "where");
    const Numbers holds = Evaluator{table ? *table : batch}.numbers(*parsed);
    kept.resize(holds.size());
    std::size_t count = 0;
    for (std::size_t record = 0; record < holds.size(); ++record) {
      kept[count] = static_cast<std::uint32_t>(record);
      count += std::abs(holds[record]) > 0 ? 1 : 0;
    }
    kept.resize(count);
  };
}

Demand RowFilter::beside(Demand demand) const {
  if (demand_.columns.empty()) return demand;
  const bool split_rows = demand.split_rows;
  demand.include(demand_);
  demand.split_rows = split_rows;
  demand.labels |= demand_.mentions.contains("label");
  return demand;
}

Graph& read_where(Graph& graph, const Demand& demand, const std::string& condition) {
  if (condition.empty()) return graph.reading(demand);
  const RowFilter where{condition};
  return graph.reading(where.beside(demand)).keeping(where.filter());
}

}  // namespace weir
