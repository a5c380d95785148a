#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/columnar/columnar_table.hpp>

namespace weir {
namespace {

// A larger file did not come from a spreadsheet, and is not worth reading in full.
constexpr std::uint64_t largest_sheet_bytes = 1_MiB;

}  // namespace

ColumnarTable::ColumnarTable(const columnar::TableHead& head, const Opening& opening,
                             std::uint64_t size)
    : heading_{.options = opening.options, .demand = opening.demand, .input = opening.name} {
  const bool in_folder = opening.path != nullptr && opening.path->in_folder;
  heading_.file = {.rows = head.rows,
                   .in_folder = in_folder,
                   .reads_all_labels = opening.options.totals == Totals::skip ||
                                       (size <= largest_sheet_bytes && !in_folder)};
  const std::vector<std::string> index =
      pandas_index(head.pandas).value_or(std::vector<std::string>{});
  for (const bool takes_index : {true, false}) {
    for (std::size_t number = 0; number < head.fields.size(); ++number) {
      const columnar::FieldHead& field = head.fields[number];
      if ((std::ranges::count(index, field.name) > 0) == takes_index)
        add_field(field, number, !field.name.starts_with("__index_level_"));
    }
  }
  for (const PartitionKey& key : in_folder ? opening.path->keys : std::vector<PartitionKey>{}) {
    // Polars leaves the keys in the files too.
    if (std::ranges::count(head.fields, key.name, &columnar::FieldHead::name) > 0) continue;
    keys_.push_back(key);
    heading_.columns.push_back(key_column(key));
    heading_.is_data.push_back(true);
  }
  heading_.file->keys = keys_.size();
  if (opening.demand.records == Records::natural && opening.demand.columns.empty())
    leave_out_unreadable();
}

void ColumnarTable::add_field(const columnar::FieldHead& field, std::size_t number, bool is_data) {
  ArrowColumn& column = heading_.columns.emplace_back(
      ArrowSchema{.format = field.format.c_str(), .name = field.name.c_str()});
  column.type_name = field.extension.empty() ? field.type : field.extension;
  column.set_extension(field.extension);
  if (field.levels) column.categorical = true;
  heading_.is_data.push_back(is_data);
  fields_.push_back(number);
}

/// What only lists or copies a table has no option to choose its columns.
void ColumnarTable::leave_out_unreadable() {
  for (std::size_t at = 0; at < fields_.size(); ++at) {
    const ArrowColumn& column = heading_.columns[at];
    if (column.is_readable() || !heading_.is_data[at]) continue;
    heading_.is_data[at] = false;
    heading_.options.notice(fmt::format("{}: the column {} is left out, since it has the type {}",
                                        heading_.input, quote(column.name),
                                        quote(column.type_name)));
  }
}

ColumnPlaces ColumnarTable::choose(std::span<const std::size_t> wanted,
                                   columnar::Request& request) const {
  std::map<std::size_t, std::size_t> places_by_field;
  for (const std::size_t at : wanted) {
    if (at < fields_.size() && heading_.columns[at].is_readable())
      places_by_field[fields_[at]] = at;
  }
  ColumnPlaces places{.count = heading_.columns.size(), .keys = keys_};
  request.columns.clear();
  for (const auto& [field, at] : places_by_field) {
    request.columns.push_back(field);
    places.sent.push_back(at);
  }
  return places;
}

}  // namespace weir
