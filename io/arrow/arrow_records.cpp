#include <algorithm>
#include <numeric>

#include <nlohmann/json.hpp>

#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/arrow/table_columns.hpp>
#include <weir/io/formats/edge_roles.hpp>
#include <weir/io/formats/matrix_sniff.hpp>

namespace weir {
namespace {

constexpr std::size_t spelled_cells = 2048;
constexpr std::size_t fewest_spelled_rows = 32;

bool is_edge_list(const ArrowHeading& heading) {
  if (heading.options.format) return heading.options.format == FileFormat::edges;
  std::vector<std::string_view> header;
  std::vector<bool> holds_ids;
  for (std::size_t at = 0; at < heading.columns.size(); ++at) {
    if (!heading.is_data[at] || (heading.is_key(at) && !names_role(heading.columns[at].name)))
      continue;
    header.push_back(heading.columns[at].name);
    holds_ids.push_back(heading.columns[at].is_text() || heading.columns[at].is_integer());
  }
  const auto [first, second] =
      ends_by_name(header).value_or(std::pair<std::size_t, std::size_t>{0, 1});
  return lists_entries(header, header.size(),
                       header.size() > 1 && holds_ids[first] && holds_ids[second]);
}

bool is_table(const ArrowHeading& heading) {
  const Records wanted = heading.demand.records;
  const std::optional<FileFormat> format = heading.options.format;
  if (wanted == Records::matrix) return format != FileFormat::square && !is_edge_list(heading);
  if (wanted == Records::entries) return false;
  if (format != FileFormat::edges && format != FileFormat::square) return true;
  if (wanted == Records::natural) return false;
  throw InputError{"it is a list of edges, not rows; take it to svd or eigs"};
}

}  // namespace

std::optional<std::vector<std::string>> pandas_index(std::string_view metadata) {
  const auto pandas = nlohmann::json::parse(metadata, nullptr, false);
  if (!pandas.is_object()) return std::nullopt;
  std::vector<std::string> names;
  // An index that only counts is described there, and has no column.
  for (const auto& index : pandas.value("index_columns", nlohmann::json::array())) {
    if (index.is_string()) names.push_back(index);
  }
  return names;
}

std::vector<std::size_t> columns_to_sample(const ArrowHeading& heading) {
  if (is_table(heading)) return table_columns(heading);
  std::vector<std::size_t> all(heading.columns.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::unique_ptr<ArrowRecords> arrow_records(const ArrowOpening& opening,
                                            std::span<const SideColumn> beside) {
  std::unique_ptr<ArrowRecords> records;
  if (is_table(opening)) {
    records = arrow_table(opening, beside);
  } else if (opening.demand.records == Records::entries ||
             opening.options.format == FileFormat::square) {
    records = arrow_square(opening);
  }
  if (!records) records = arrow_edges(opening);
  records->schema->input = opening.input;
  return records;
}

std::vector<std::size_t> ArrowHeading::data_columns() const {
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
