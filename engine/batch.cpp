#include <algorithm>

#include <weir/engine/batch.hpp>

namespace weir {

std::span<double> Batch::own_table() {
  if (!borrowed.empty()) values.assign(borrowed.begin(), borrowed.end());
  borrowed = {};
  finite = false;
  return values;
}

std::size_t Batch::records() const {
  if (!schema) return 0;
  if (schema->layout == Layout::entries) return entries.size();
  if (schema->layout == Layout::sparse_rows) return row_ends.size();
  return schema->columns.empty() ? 0 : table().size() / schema->columns.size();
}

std::string_view Batch::keep_name(std::string name) {
  if (!spelled_names) spelled_names = std::make_shared<std::deque<std::string>>();
  return spelled_names->emplace_back(std::move(name));
}

void Batch::truncate(std::size_t count) {
  if (!schema) return;
  empty_rows = 0;
  last = false;
  if (first_split_row >= count) first_split_row.reset();
  if (schema->layout == Layout::table) {
    const std::size_t cells = count * schema->columns.size();
    if (borrowed.empty()) {
      values.resize(cells);
    } else {
      borrowed = borrowed.first(cells);
    }
    return;
  }
  if (schema->layout == Layout::sparse_rows) {
    row_ends.resize(count);
    if (schema->labelled) values.resize(count);
    count = row_ends.empty() ? 0 : row_ends.back();
  }
  entries.resize(count);
  if (schema->complex) imaginary.resize(count);
  if (schema->named) names.resize(2 * count);
}

void Batch::select(const Batch& from, std::span<const std::uint32_t> records) {
  clear();
  schema = from.schema;
  input = from.input;
  first_record = from.first_record;
  last = from.last;
  finite = from.finite;
  levels = from.levels;
  left_out = from.records() - records.size();
  if (schema->layout == Layout::table) {
    const std::size_t width = schema->columns.size();
    values.resize(records.size() * width);
    for (std::size_t at = 0; at < records.size(); ++at)
      std::copy_n(&from.table()[records[at] * width], width, &values[at * width]);
    return;
  }
  for (const std::uint32_t record : records) {
    const std::span row = from.sparse_row(record);
    entries.insert(entries.end(), row.begin(), row.end());
    row_ends.push_back(static_cast<std::uint32_t>(entries.size()));
    if (schema->labelled) values.push_back(from.values[record]);
  }
}

void Batch::clear() {
  schema.reset();
  entries.clear();
  imaginary.clear();
  names.clear();
  spelled_names.reset();
  row_ends.clear();
  empty_rows = 0;
  first_split_row.reset();
  last = false;
  values.clear();
  borrowed = {};
  finite = false;
  levels.clear();
  left_out = 0;
}

}  // namespace weir
