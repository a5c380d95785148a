#include <algorithm>

#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/formats/square_table.hpp>

namespace weir {
namespace {

class ArrowSquare final : public ArrowRecords {
 public:
  ArrowSquare(const ArrowOpening& opening, std::vector<std::size_t> places, SquareShape shape)
      : columns_{opening.columns},
        places_{std::move(places)},
        shape_{shape},
        table_{describe_table()},
        cells_{table_, shape, *schema} {
    read_as = FileFormat::square;
    needed = places_;
    records_per_row = cells_.order();
    record_bytes = cells_.order() * (sizeof(Entry) + sizeof(double) +
                                     (schema->named ? 2 * sizeof(std::string_view) : 0));
  }

  void fill(const ArrowArray& array, std::size_t first, std::size_t count,
            Batch& batch) const override {
    const std::size_t width = places_.size();
    Batch table{.schema = table_};
    table.values.resize(count * width);
    if (shape_.row_labels) load_labels(array, first, count, table);
    for (std::size_t at = shape_.row_labels ? 1 : 0; at < width; ++at) {
      columns_[places_[at]].load(*array.children[places_[at]], first, count, 0,
                                 table.values.data() + at, width);
    }
    // A record is an entry here, and no longer a row.
    batch.first_record *= cells_.order();
    try {
      cells_.append(table, batch);
    } catch (const RecordError&) {
      cells_.settle(batch, batch.first_record);
      throw;
    }
    cells_.settle(batch, batch.first_record);
  }

  void finish(std::uint64_t rows) const override { cells_.require_all(rows * cells_.order()); }

 private:
  [[nodiscard]] std::shared_ptr<const Schema> describe_table() const {
    Schema table{.layout = Layout::table};
    for (const std::size_t at : places_) {
      const ArrowColumn& column = columns_[at];
      column.require_readable();
      table.columns.push_back({column.name, column.is_text(), 0, column.rounding()});
    }
    return std::make_shared<const Schema>(std::move(table));
  }

  void load_labels(const ArrowArray& array, std::size_t first, std::size_t count,
                   Batch& table) const {
    const ArrowColumn& labels = columns_[places_.front()];
    table.levels.resize(1);
    for (std::size_t row = 0; row < count; ++row) {
      const auto value = labels.at(*array.children[places_.front()], first + row);
      table.levels.front().push_back(value ? labels.spelled(*value) : "");
      table.values[row * places_.size()] = static_cast<double>(row);
    }
  }

  std::vector<ArrowColumn> columns_;
  std::vector<std::size_t> places_;  // The labels, if there are any, and then the matrix.
  SquareShape shape_;
  std::shared_ptr<const Schema> table_;
  SquareCells cells_;
};

std::optional<SquareShape> shape_of(const ArrowOpening& opening,
                                    std::span<const std::size_t> places) {
  ReadOptions options = opening.options;
  options.header = true;
  return find_square(SpelledRows{opening, places}.rows, options);
}

}  // namespace

std::unique_ptr<ArrowRecords> arrow_square(const ArrowOpening& opening) {
  const std::vector<std::size_t> data = opening.data_columns();
  const std::int64_t rows = std::max(opening.first.length, opening.file ? opening.file->rows : 0);
  // A part of an edge list may have any number of rows.
  const bool too_long = rows > std::ssize(data) || (opening.file && opening.file->in_folder);
  const bool has_times =
      std::ranges::any_of(data, [&](std::size_t at) { return opening.columns[at].is_instant(); });
  if (data.empty() || rows == 0 ||
      ((too_long || has_times) && opening.options.format != FileFormat::square))
    return nullptr;
  if (data.size() + 1 == opening.columns.size()) {
    // pandas' index comes first in its CSV.
    std::vector<std::size_t> labelled = data;
    const auto index = std::ranges::find(opening.is_data, false) - opening.is_data.begin();
    labelled.insert(labelled.begin(), static_cast<std::size_t>(index));
    const std::optional<SquareShape> shape = shape_of(opening, labelled);
    if (shape && shape->row_labels)
      return std::make_unique<ArrowSquare>(opening, std::move(labelled), *shape);
  }
  const std::optional<SquareShape> shape = shape_of(opening, data);
  return shape ? std::make_unique<ArrowSquare>(opening, data, *shape) : nullptr;
}

}  // namespace weir
