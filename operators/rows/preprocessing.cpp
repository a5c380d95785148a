#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/operators/rows/preprocessing.hpp>

namespace weir {
namespace {

/// Calls `change(row, each)`, where `each(visit)` visits that row's selected numbers by reference.
template <typename Change>
void change_rows(Batch& batch, const Preprocessing::IsSelected& is_selected, const Change& change) {
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::entries) throw InputError{"this transform needs whole rows"};
  if (schema.layout == Layout::sparse_rows) {
    for (std::size_t row = 0, begin = 0; row < batch.records(); begin = batch.row_ends[row++]) {
      const auto entries = std::span{batch.entries}.subspan(begin, batch.row_ends[row] - begin);
      combine_repeats(entries);
      change(row, [&](const auto& visit) {
        for (Entry& entry : entries) {
          if (!is_selected || is_selected(entry.column)) visit(entry.value);
        }
      });
    }
    return;
  }
  std::vector<std::size_t> selected;
  for (std::size_t at = 0; at < schema.columns.size(); ++at) {
    const Column& column = schema.columns[at];
    if (column.categorical || (is_selected && !is_selected(at))) continue;
    if (column.origin != 0)
      throw InputError{"the timestamps in " + quote(column.name) +
                       " cannot be normalised or put on a log scale; name them in `categorical`"};
    selected.push_back(at);
  }
  const std::span<double> table = batch.own_table();
  for (std::size_t row = 0; row < batch.records(); ++row) {
    change(row, [&](const auto& visit) {
      for (const std::size_t at : selected) visit(table[row * schema.columns.size() + at]);
    });
  }
}

void log1p_selected(Batch& batch, const Preprocessing::IsSelected& is_selected) {
  change_rows(batch, is_selected, [](std::size_t row, const auto& each) {
    each([&](double& value) {
      require_logarithm(row, value);
      if (value != 0) value = std::log1p(value);
    });
  });
}

void normalize_selected(Batch& batch, const Preprocessing::IsSelected& is_selected) {
  change_rows(batch, is_selected, [](std::size_t row, const auto& each) {
    double total = 0;
    each([&](double value) { total += std::abs(value); });
    if (std::isinf(total)) throw RecordError{row, "the total of the row is infinite"};
    if (total != 0) each([&](double& value) { value *= normalized_total / total; });
  });
}

}  // namespace

void combine_repeats(std::span<Entry> row) {
  if (!std::ranges::is_sorted(row, {}, &Entry::column)) std::ranges::reverse(row);
  if (!std::ranges::is_sorted(row, {}, &Entry::column)) std::ranges::sort(row, {}, &Entry::column);
  for (std::size_t at = row.size(); at-- > 1;) {
    if (row[at].column == row[at - 1].column) row[at - 1].value += std::exchange(row[at].value, 0);
  }
}

void require_logarithm(std::size_t record, double value) {
  if (value <= -1)
    throw RecordError{record, fmt::format("log(1 + x) does not exist for the value {}", value)};
}

void normalize_rows(Batch& batch) { normalize_selected(batch, {}); }
void log1p_values(Batch& batch) { log1p_selected(batch, {}); }

void Preprocessing::apply(Batch& batch, const IsSelected& is_selected) const {
  if (normalize) normalize_selected(batch, totals_of_features ? is_selected : nullptr);
  if (log1p) log1p_selected(batch, is_selected);
}

}  // namespace weir
