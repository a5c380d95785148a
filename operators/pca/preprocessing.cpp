#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/operators/pca/preprocessing.hpp>

namespace weir {
namespace {

std::span<Entry> own_row(Batch& batch, std::size_t row) {
  const std::size_t begin = row == 0 ? 0 : batch.row_ends[row - 1];
  return std::span{batch.entries}.subspan(begin, batch.row_ends[row] - begin);
}

/// Calls `change(row, each)`, where `each(visit)` visits that row's numbers by reference.
template <typename Change>
void change_rows(Batch& batch, const Change& change) {
  const auto columns = std::span{batch.schema->columns}.first(
      batch.schema->layout == Layout::table ? batch.schema->columns.size() : 0);
  if (batch.schema->layout == Layout::entries) throw InputError{"this transform needs whole rows"};
  if (std::ranges::any_of(columns, [](const Column& column) { return column.origin != 0; })) {
    throw InputError{
        "timestamps cannot be normalised or put on a log scale; leave them out with --features"};
  }
  const std::span<double> table = batch.own_table();
  for (std::size_t row = 0; row < batch.records(); ++row) {
    change(row, [&](const auto& visit) {
      for (std::size_t at = 0; at < columns.size(); ++at) {
        if (!columns[at].categorical) visit(table[row * columns.size() + at]);
      }
      for (Entry& entry : columns.empty() ? own_row(batch, row) : std::span<Entry>{})
        visit(entry.value);
    });
  }
}

}  // namespace

void combine_row_repeats(std::span<Entry> row) {
  if (!std::ranges::is_sorted(row, {}, &Entry::column)) {
    std::ranges::is_sorted(row, std::greater{}, &Entry::column)
        ? void(std::ranges::reverse(row))
        : void(std::ranges::sort(row, {}, &Entry::column));
  }
  for (std::size_t at = row.size(); at-- > 1;) {
    if (row[at].column == row[at - 1].column) row[at - 1].value += std::exchange(row[at].value, 0);
  }
}

void combine_repeats(Batch& batch) {
  for (std::size_t row = 0; row < batch.row_ends.size(); ++row)
    combine_row_repeats(own_row(batch, row));
}

void normalize_rows(Batch& batch) {
  combine_repeats(batch);
  change_rows(batch, [](std::size_t, const auto& each) {
    double total = 0;
    each([&](double value) { total += std::abs(value); });
    if (total > 0 && std::isfinite(total))
      each([&](double& value) { value *= normalized_total / total; });
  });
}

void log1p_values(Batch& batch) {
  combine_repeats(batch);
  change_rows(batch, [](std::size_t row, const auto& each) {
    each([&](double& value) {
      if (value <= -1)
        throw RecordError{row, fmt::format("log(1 + x) does not exist for the value {}", value)};
      if (value != 0) value = std::log1p(value);
    });
  });
}

std::vector<Operator> Preprocessing::operators() const {
  // The sketch would combine repeats itself, but in its one ordered stage.
  std::vector<Operator> steps{combine_repeats};
  if (normalize) steps.emplace_back(normalize_rows);
  if (log1p) steps.emplace_back(log1p_values);
  return steps;
}

}  // namespace weir
