#include "column_chunk.hpp"

#include <algorithm>

#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include "plain.hpp"

namespace weir::columnar {
namespace {

constexpr const char* wrong_length = "it has another number of rows than its row group";
constexpr const char* too_few_values = "it has fewer values than it says";

class AnyChunk final : public ColumnChunk {
 public:
  AnyChunk(parquet::arrow::FileReader& file, const RowGroup& group, int leaf,
           arrow::MemoryPool& pool)
      : batches_{take(file.GetRecordBatchReader({group.number}, {leaf}))},
        plain_{&pool, false},
        pool_{&pool},
        piece_rows_{file.properties().batch_size()},
        rows_left_{group.rows} {}

  std::shared_ptr<arrow::Array> next() override {
    arrow::ArrayVector parts;
    const std::int64_t left_after = rows_left_ - std::min(piece_rows_, rows_left_);
    while (rows_left_ > left_after) {
      const auto batch = take(batches_->Next());
      if (!batch) break;
      rows_left_ -= batch->num_rows();
      parts.push_back(plain_(batch->column(0)));
    }
    if (rows_left_ != left_after) throw Fault{wrong_length};
    return parts.size() == 1 ? parts.front() : take(arrow::Concatenate(parts, pool_));
  }

 private:
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  PlainColumn plain_;
  arrow::MemoryPool* pool_;
  std::int64_t piece_rows_;
  std::int64_t rows_left_;
};

/// Whether the footer says that it has no nulls, and its pages would run out of values if it had.
bool is_surely_full(const parquet::ColumnChunkMetaData& chunk) {
  const auto is_plain_or_levels = [](parquet::Encoding::type encoding) {
    return encoding == parquet::Encoding::PLAIN || encoding == parquet::Encoding::RLE;
  };
  const auto statistics = chunk.statistics();
  return statistics && statistics->HasNullCount() && statistics->null_count() == 0 &&
         !chunk.has_dictionary_page() && std::ranges::all_of(chunk.encodings(), is_plain_or_levels);
}

/// Numbers that Parquet stores as Arrow does. This way takes a fifth of the time of the other.
template <typename Stored>
class NumberChunk final : public ColumnChunk {
 public:
  NumberChunk(parquet::arrow::FileReader& file, const RowGroup& group,
              const parquet::arrow::SchemaField& field, const Resources& resources)
      : reader_{std::static_pointer_cast<parquet::TypedColumnReader<Stored>>(
            file.parquet_reader()->RowGroup(group.number)->Column(field.column_index))},
        is_full_{is_surely_full(*file.parquet_reader()
                                     ->metadata()
                                     ->RowGroup(group.number)
                                     ->ColumnChunk(field.column_index))},
        type_{field.field->type()},
        resources_{resources},
        piece_rows_{file.properties().batch_size()},
        rows_left_{group.rows} {}

  std::shared_ptr<arrow::Array> next() override {
    const std::int64_t rows = std::min(piece_rows_, rows_left_);
    rows_left_ -= rows;
    const std::size_t bytes = static_cast<std::size_t>(rows) * sizeof(Value);
    std::shared_ptr<arrow::Buffer> buffer = resources_.shared.allocate(bytes);
    if (!buffer)
      buffer = take(arrow::AllocateBuffer(static_cast<std::int64_t>(bytes), &resources_.pool));
    auto* const values = buffer->mutable_data_as<Value>();
    thread_local std::vector<std::int16_t> present;
    present.resize(static_cast<std::size_t>(rows));
    // A call stops at the end of a page, and leaves no gaps for nulls.
    std::int64_t count = 0;
    for (std::int64_t row = 0; row < rows;) {
      std::int64_t more_values = 0;
      const std::int64_t more_rows =
          reader_->ReadBatch(rows - row, is_full_ ? nullptr : present.data() + row, nullptr,
                             values + count, &more_values);
      if (more_rows <= 0) throw Fault{wrong_length};
      row += more_rows;
      count += more_values;
    }
    if (rows_left_ == 0 && reader_->HasNext()) throw Fault{wrong_length};
    if (is_full_ && count < rows) throw Fault{too_few_values};
    const auto validity = count < rows ? spread(values, count, present) : nullptr;
    return arrow::MakeArray(arrow::ArrayData::Make(type_, rows, {validity, buffer}, rows - count));
  }

 private:
  using Value = typename Stored::c_type;

  /// Moves the values to their rows, and returns the bitmap of those.
  std::shared_ptr<arrow::Buffer> spread(Value* values, std::int64_t count,
                                        const std::vector<std::int16_t>& present) const {
    if (std::ranges::count(present, 1) != count) throw Fault{too_few_values};
    const auto validity = take(arrow::AllocateEmptyBitmap(std::ssize(present), &resources_.pool));
    std::uint8_t* const bits = validity->mutable_data();
    for (std::size_t row = present.size(); row-- > 0;) {
      const int is_present = present[row] == 1 ? 1 : 0;
      count -= is_present;
      values[row] = values[count];
      bits[row / 8] |= is_present << row % 8;
    }
    return validity;
  }

  std::shared_ptr<parquet::TypedColumnReader<Stored>> reader_;
  bool is_full_;
  std::shared_ptr<arrow::DataType> type_;
  Resources resources_;
  std::int64_t piece_rows_;
  std::int64_t rows_left_;
};

}  // namespace

std::unique_ptr<ColumnChunk> open_chunk(parquet::arrow::FileReader& file, const RowGroup& group,
                                        const parquet::arrow::SchemaField& field,
                                        const Resources& resources) {
  const arrow::DataType& type = *field.field->type();
  const parquet::Type::type stored =
      file.parquet_reader()->metadata()->schema()->Column(field.column_index)->physical_type();
  const auto is_stored_as = [&](parquet::Type::type physical) {
    return stored == physical && (arrow::is_integer(type.id()) || arrow::is_floating(type.id())) &&
           type.byte_width() == parquet::GetTypeByteSize(physical);
  };
  if (is_stored_as(parquet::Type::DOUBLE))
    return std::make_unique<NumberChunk<parquet::DoubleType>>(file, group, field, resources);
  if (is_stored_as(parquet::Type::FLOAT))
    return std::make_unique<NumberChunk<parquet::FloatType>>(file, group, field, resources);
  if (is_stored_as(parquet::Type::INT64))
    return std::make_unique<NumberChunk<parquet::Int64Type>>(file, group, field, resources);
  if (is_stored_as(parquet::Type::INT32))
    return std::make_unique<NumberChunk<parquet::Int32Type>>(file, group, field, resources);
  return std::make_unique<AnyChunk>(file, group, field.column_index, resources.pool);
}

}  // namespace weir::columnar
