#pragma once

#include <deque>
#include <memory>

#include <weir/io/arrow/arrow_column.hpp>
#include <weir/io/arrow/arrow_source.hpp>

namespace weir {

inline constexpr const char* arrow_input_name = "the table";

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
  std::size_t record_bytes = 0;
};

/// What the first record batch of a stream shows.
struct ArrowOpening {
  std::vector<ArrowColumn> columns;
  /// Whether each column is data, and not the index of a pandas frame.
  std::vector<bool> is_data;
  const ArrowArray& first;
  const ReadOptions& options;
  const Demand& demand;

  [[nodiscard]] std::vector<std::size_t> data_columns() const;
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

std::unique_ptr<ArrowRecords> arrow_table(const ArrowOpening& opening,
                                          std::span<const SideColumn> beside);
std::unique_ptr<ArrowRecords> arrow_edges(const ArrowOpening& opening);

/// Null unless the table is a square matrix.
std::unique_ptr<ArrowRecords> arrow_square(const ArrowOpening& opening);

}  // namespace weir
