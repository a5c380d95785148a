#pragma once

#include <memory>

#include <arrow/array.h>
#include <arrow/compute/exec.h>

#include <weir/io/columnar/messages.hpp>

// Blocks have only plain columns: values of a fixed size, or text after its offsets.
namespace weir::columnar {

FieldHead describe(const arrow::Field& field);

/// The bytes of one plain value, or a guess for text.
std::size_t value_bytes(const std::shared_ptr<arrow::DataType>& type);

/// How many rows of that size make a block. It is a multiple of 8, so bitmaps are cut at bytes.
std::int64_t rows_per_block(std::size_t row_bytes);

/// Makes the pieces of one column plain, and lets each begin at the start of its buffers.
class PlainColumn {
 public:
  /// The offsets and codes of an `unchecked` column may point anywhere.
  PlainColumn(arrow::MemoryPool* pool, bool unchecked) : context_{pool}, unchecked_{unchecked} {}

  std::shared_ptr<arrow::Array> operator()(std::shared_ptr<arrow::Array> piece);

 private:
  std::shared_ptr<arrow::Array> look_up(const arrow::DictionaryArray& piece);
  std::shared_ptr<arrow::Array> convert(const std::shared_ptr<arrow::Array>& values);

  arrow::compute::ExecContext context_;
  bool unchecked_;
  // Many pieces share a dictionary, which may be long.
  std::shared_ptr<arrow::ArrayData> dictionary_;
  std::shared_ptr<arrow::Array> plain_dictionary_;
};

}  // namespace weir::columnar
