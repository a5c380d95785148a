#pragma once

#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/columnar/column_block.hpp>
#include <weir/io/columnar/messages.hpp>
#include <weir/io/formats/format.hpp>

namespace weir {

/// The columns of a Parquet or Arrow input in the order that its CSV would have: the index of a
/// pandas frame, the other fields, and the keys of its folders.
class ColumnarTable {
 public:
  /// `size` is that of its file, or 0.
  ColumnarTable(const columnar::TableHead& head, const Opening& opening, std::uint64_t size);

  [[nodiscard]] const ArrowHeading& heading() const { return heading_; }

  /// Sets the columns of a request for those at `wanted`, and tells where they will come.
  [[nodiscard]] ColumnPlaces choose(std::span<const std::size_t> wanted,
                                    columnar::Request& request) const;

 private:
  void add_field(const columnar::FieldHead& field, std::size_t number, bool is_data);
  void leave_out_unreadable();

  ArrowHeading heading_;
  std::vector<std::size_t> fields_;  // The number in the file of each column but the keys.
  std::vector<PartitionKey> keys_;
};

}  // namespace weir
