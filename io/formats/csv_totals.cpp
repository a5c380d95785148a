#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/formats/csv_totals.hpp>

namespace weir {

TotalRows::TotalRows(const ReadOptions& options, const Demand& demand) {
  // Rows that are only copied or scored are summed nowhere.
  if (demand.records != Records::natural && !demand.every_row) handling_ = options.totals;
}

void TotalRows::learn(std::size_t column, std::string_view cell) {
  if (may_be_total_label(cell) && !seen_.emplace(column, cell).second) levels_.emplace(cell);
}

bool TotalRows::suspects(std::string_view cell) const {
  return !are_kept() &&
         (is_total_label(cell) || (may_be_total_label(cell) && !levels_.contains(cell)));
}

bool TotalRows::skips(std::string_view cell, std::span<const std::string_view> row,
                      std::size_t record) const {
  // Text cannot be added up, so a row of totals has none but its label.
  const auto is_other_text = [](std::string_view other) {
    return !is_missing(other) && !may_be_value(other) && !may_be_total_label(other);
  };
  if (!is_total_label(cell) && std::ranges::any_of(row, is_other_text)) return false;
  if (handling_ == Totals::skip) return true;
  throw RecordError{record, fmt::format("the row is labelled {}, so it may add up other rows; "
                                        "use `totals=skip`, or `totals=keep` if it is data",
                                        quote(cell))};
}

}  // namespace weir
