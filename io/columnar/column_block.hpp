#pragma once

#include <memory>
#include <span>
#include <vector>

#include <weir/io/arrow/arrow_column.hpp>
#include <weir/io/columnar/arrow_helper.hpp>
#include <weir/io/input_path.hpp>

namespace weir {

/// Where the columns of a table come from.
struct ColumnPlaces {
  std::size_t count = 0;
  std::vector<std::size_t> sent;  ///< The place of each column in the helper's blocks.
  /// These are the last columns.
  std::vector<PartitionKey> keys;
};

/// How a ColumnBlock gives that key.
ArrowColumn key_column(const PartitionKey& key);

/// One of the helper's blocks as a record batch. The columns that were not sent have no buffers.
class ColumnBlock {
 public:
  /// Without bytes it has no rows. Throws std::out_of_range if they are too few.
  ColumnBlock(HeldBytes held, const ColumnPlaces& places);
  ColumnBlock(const ColumnBlock&) = delete;
  ColumnBlock& operator=(const ColumnBlock&) = delete;
  ~ColumnBlock() = default;

  [[nodiscard]] const ArrowArray& batch() const { return batch_; }
  [[nodiscard]] std::size_t rows() const { return static_cast<std::size_t>(batch_.length); }
  /// Without the numbers in shared memory.
  [[nodiscard]] std::size_t bytes() const { return held_.bytes.size(); }

  std::uint64_t first_row = 0;  ///< In its file.

 private:
  struct Array {
    void point_to(std::int64_t length, std::int64_t nulls);

    ArrowArray array{};
    std::array<const void*, 3> buffers{};
  };

  /// All rows of a key have the code 0, in a dictionary of this one value.
  struct KeyValue {
    Array dictionary;
    std::string text;
    std::array<std::int64_t, 2> numbers{};  // The integer, or the offsets of the text.
  };

  void take_columns(std::span<const std::size_t> sent);
  void take_key(const PartitionKey& key, KeyValue& value, Array& column);

  HeldBytes held_;
  std::vector<Array> columns_;
  std::vector<ArrowArray*> children_;
  std::vector<KeyValue> key_values_;
  std::vector<char> zeros_;
  ArrowArray batch_{};
};

}  // namespace weir
