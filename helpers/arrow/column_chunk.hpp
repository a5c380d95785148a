#pragma once

#include <memory>

#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include "table.hpp"

namespace weir::columnar {

struct RowGroup {
  int number;
  std::uint64_t first_row;
  std::int64_t rows;
};

/// One flat column of one row group of a Parquet file.
class ColumnChunk {
 public:
  virtual ~ColumnChunk() = default;

  /// The next rows as a plain array: as many as the file reader's batch size, or the rest.
  virtual std::shared_ptr<arrow::Array> next() = 0;
};

std::unique_ptr<ColumnChunk> open_chunk(parquet::arrow::FileReader& file, const RowGroup& group,
                                        const parquet::arrow::SchemaField& field,
                                        const Resources& resources);

}  // namespace weir::columnar
