#include <algorithm>

#include <weir/io/arrow/arrow_records.hpp>

namespace weir {
namespace {

constexpr std::size_t spelled_cells = 2048;
constexpr std::size_t fewest_spelled_rows = 32;

}  // namespace

std::vector<std::size_t> ArrowOpening::data_columns() const {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (is_data[at]) places.push_back(at);
  }
  return places;
}

SpelledRows::SpelledRows(const ArrowOpening& opening, std::span<const std::size_t> places) {
  const std::size_t count =
      std::min(static_cast<std::size_t>(opening.first.length),
               std::max(spelled_cells / (places.size() + 1), fewest_spelled_rows));
  const auto offset = static_cast<std::size_t>(opening.first.offset);
  rows.resize(count + 1);
  for (const std::size_t at : places) {
    const ArrowColumn& column = opening.columns[at];
    rows.front().push_back(opening.is_data[at] ? std::string_view{column.name} : "");
    for (std::size_t row = 0; row < count; ++row) {
      std::string& cell = text_.emplace_back();
      if (column.is_readable()) {
        const auto value = column.at(*opening.first.children[at], offset + row);
        cell = value ? column.spelled(*value) : "nan";
      }
      rows[row + 1].push_back(cell);
    }
  }
}

}  // namespace weir
