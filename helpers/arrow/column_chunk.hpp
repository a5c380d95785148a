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

struct ChunkPlace {
  parquet::arrow::FileReader& file;
  const parquet::arrow::SchemaField& field;
  RowGroup group;
  std::int64_t row = 0;  ///< Within the group, and at the start of a block.
};

/// With a `stripe` of more than 0, a column of numbers holds about that many bytes of values, and
/// no page. It then decompresses a page again for each stripe that lies in it.
std::unique_ptr<ColumnChunk> open_chunk(const ChunkPlace& place, std::size_t stripe,
                                        const Resources& resources);

}  // namespace weir::columnar
