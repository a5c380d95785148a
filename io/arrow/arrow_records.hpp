#pragma once

#include <deque>
#include <memory>

#include <weir/io/arrow/arrow_column.hpp>
#include <weir/io/arrow/arrow_source.hpp>

namespace weir {

/// Turns rows of record batches into weir's records.
class ArrowRecords {
 public:
  virtual ~ArrowRecords() = default;

  /// Sets the batch's records from `count` rows of `array`. Runs on many slices at once.
  virtual void fill(const ArrowArray& array, std::size_t first, std::size_t count,
                    Batch& batch) const = 0;

  /// Sees how many rows there were, and throws if that cannot be all.
  virtual void finish(std::uint64_t /*rows*/) const {}

  std::shared_ptr<Schema> schema = std::make_shared<Schema>();
  FileFormat read_as = FileFormat::csv;
  std::vector<std::size_t> needed;  ///< The columns that fill() looks at.
  std::size_t record_bytes = 0;     ///< Of all records of one row.
  std::size_t records_per_row = 1;
  std::vector<std::string> field_names;  ///< As in Demand.
};

/// What is known of a table before its rows.
struct ArrowHeading {
  /// A file is read as its CSV would be, since its user cannot convert a column first.
  struct File {
    std::int64_t rows = -1;  ///< If it is known.
    bool in_folder = false;
    /// Whether text columns that are not used are read too, to find rows of totals.
    bool reads_all_labels = true;
    std::size_t keys = 0;  ///< That many last columns come from the names of its folders.
  };

  std::vector<ArrowColumn> columns{};
  /// Whether each column is data, and not the index of a pandas frame.
  std::vector<bool> is_data{};
  const ReadOptions& options;
  const Demand& demand;
  std::string input = "the table";
  std::optional<File> file{};

  [[nodiscard]] std::vector<std::size_t> data_columns() const;
  [[nodiscard]] bool is_key(std::size_t at) const {
    return file && at + file->keys >= columns.size();
  }
};

/// The same with the first record batch.
struct ArrowOpening : ArrowHeading {
  const ArrowArray& first;
};

/// The header and the first rows of some columns as text, for the rules that files go by.
class SpelledRows {
 public:
  SpelledRows(const ArrowOpening& opening, std::span<const std::size_t> places);
  SpelledRows(const SpelledRows&) = delete;
  SpelledRows& operator=(const SpelledRows&) = delete;
  ~SpelledRows() = default;

  std::vector<std::vector<std::string_view>> rows;

 private:
  std::deque<std::string> text_;
};

/// The names of the index columns, if `metadata` is that of a pandas frame.
std::optional<std::vector<std::string>> pandas_index(std::string_view metadata);

/// The columns that the first batch must have.
std::vector<std::size_t> columns_to_sample(const ArrowHeading& heading);

/// A table, a square matrix or an edge list, as the demand and the columns call for.
std::unique_ptr<ArrowRecords> arrow_records(const ArrowOpening& opening,
                                            std::span<const SideColumn> beside = {});

std::unique_ptr<ArrowRecords> arrow_table(const ArrowOpening& opening,
                                          std::span<const SideColumn> beside);
std::unique_ptr<ArrowRecords> arrow_edges(const ArrowOpening& opening);

/// Null unless the table is a square matrix.
std::unique_ptr<ArrowRecords> arrow_square(const ArrowOpening& opening);

}  // namespace weir
