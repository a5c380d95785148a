#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include <weir/io/read_options.hpp>

namespace weir {

/// Finds the rows that add up other rows, in a file or in a data frame.
class TotalRows {
 public:
  TotalRows() = default;
  TotalRows(const ReadOptions& options, const Demand& demand);

  [[nodiscard]] bool are_kept() const { return handling_ == Totals::keep; }

  /// Sees a cell of the first rows. A doubtful label that recurs in a column is a level of it.
  void learn(std::size_t column, std::string_view cell);

  /// Quick enough for every cell. Only then is the row worth a look.
  [[nodiscard]] bool suspects(std::string_view cell) const;

  /// Whether to skip the row of a suspected cell. Throws a RecordError for `record` if the row
  /// is one of totals and the options do not say what becomes of it.
  [[nodiscard]] bool skips(std::string_view cell, std::span<const std::string_view> row,
                           std::size_t record) const;

 private:
  Totals handling_ = Totals::keep;
  std::set<std::pair<std::size_t, std::string>> seen_;
  std::set<std::string, std::less<>> levels_;
};

}  // namespace weir
