#pragma once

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
};

std::unique_ptr<ArrowRecords> arrow_table(const ArrowOpening& opening,
                                          std::span<const SideColumn> beside);
std::unique_ptr<ArrowRecords> arrow_edges(const ArrowOpening& opening);

}  // namespace weir
