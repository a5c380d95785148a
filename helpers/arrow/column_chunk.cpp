#include "column_chunk.hpp"

#include <algorithm>
#include <deque>
#include <utility>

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
  AnyChunk(const ChunkPlace& place, arrow::MemoryPool& pool)
      : batches_{take(
            place.file.GetRecordBatchReader({place.group.number}, {place.field.column_index}))},
        plain_{&pool, false},
        pool_{&pool},
        piece_rows_{place.file.properties().batch_size()},
        rows_left_{place.group.rows} {
    while (rows_left_ > place.group.rows - place.row) AnyChunk::next();
  }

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
  NumberChunk(const ChunkPlace& place, const Resources& resources)
      : type_{place.field.field->type()},
        resources_{resources},
        piece_rows_{place.file.properties().batch_size()},
        rows_left_{place.group.rows - place.row},
        rows_to_skip_{place.row} {
    parquet::ParquetFileReader& file = *place.file.parquet_reader();
    const auto group = file.RowGroup(place.group.number);
    const int leaf = place.field.column_index;
    is_full_ = is_surely_full(*group->metadata()->ColumnChunk(leaf));
    auto pages = group->GetColumnPageReader(leaf);
    if (rows_to_skip_ > 0)
      pages->set_data_page_filter(
          [this](const parquet::DataPageStats& page) { return skips(page.num_values); });
    reader_ =
        std::static_pointer_cast<parquet::TypedColumnReader<Stored>>(parquet::ColumnReader::Make(
            file.metadata()->schema()->Column(leaf), std::move(pages), &resources.pool));
    if (!reader_->HasNext()) throw Fault{wrong_length};
    const std::int64_t within_page = std::exchange(rows_to_skip_, 0);
    if (reader_->Skip(within_page) != within_page) throw Fault{wrong_length};
  }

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

  /// A page that ends before the first row is not decompressed.
  bool skips(std::int64_t page_rows) {
    if (page_rows < 0 || page_rows > rows_to_skip_) return false;
    rows_to_skip_ -= page_rows;
    return true;
  }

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
  bool is_full_ = false;
  std::shared_ptr<arrow::DataType> type_;
  Resources resources_;
  std::int64_t piece_rows_;
  std::int64_t rows_left_;
  std::int64_t rows_to_skip_;
};

/// Null for other columns.
std::unique_ptr<ColumnChunk> open_numbers(const ChunkPlace& place, const Resources& resources) {
  const arrow::DataType& type = *place.field.field->type();
  const auto& schema = *place.file.parquet_reader()->metadata()->schema();
  const parquet::Type::type stored = schema.Column(place.field.column_index)->physical_type();
  const auto is_stored_as = [&](parquet::Type::type physical) {
    return stored == physical && (arrow::is_integer(type.id()) || arrow::is_floating(type.id())) &&
           type.byte_width() == parquet::GetTypeByteSize(physical);
  };
  if (is_stored_as(parquet::Type::DOUBLE))
    return std::make_unique<NumberChunk<parquet::DoubleType>>(place, resources);
  if (is_stored_as(parquet::Type::FLOAT))
    return std::make_unique<NumberChunk<parquet::FloatType>>(place, resources);
  if (is_stored_as(parquet::Type::INT64))
    return std::make_unique<NumberChunk<parquet::Int64Type>>(place, resources);
  if (is_stored_as(parquet::Type::INT32))
    return std::make_unique<NumberChunk<parquet::Int32Type>>(place, resources);
  return nullptr;
}

class StripedChunk final : public ColumnChunk {
 public:
  StripedChunk(const ChunkPlace& place, std::unique_ptr<ColumnChunk> opened, std::size_t stripe,
               const Resources& resources)
      : place_{place},
        stripe_rows_{static_cast<std::int64_t>(stripe) / place.field.field->type()->byte_width()},
        resources_{resources} {
    decode_stripe(*opened);
  }

  std::shared_ptr<arrow::Array> next() override {
    if (pieces_.empty()) decode_stripe(*open_numbers(place_, resources_));
    auto piece = std::move(pieces_.front());
    pieces_.pop_front();
    return piece;
  }

 private:
  void decode_stripe(ColumnChunk& chunk) {
    const std::int64_t end = place_.row + stripe_rows_;
    do {
      place_.row += pieces_.emplace_back(chunk.next())->length();
    } while (place_.row < place_.group.rows && place_.row + pieces_.back()->length() <= end);
  }

  ChunkPlace place_;
  std::int64_t stripe_rows_;
  Resources resources_;
  std::deque<std::shared_ptr<arrow::Array>> pieces_;
};

}  // namespace

std::unique_ptr<ColumnChunk> open_chunk(const ChunkPlace& place, std::size_t stripe,
                                        const Resources& resources) {
  std::unique_ptr<ColumnChunk> numbers = open_numbers(place, resources);
  if (!numbers) return std::make_unique<AnyChunk>(place, resources.pool);
  if (stripe == 0) return numbers;
  return std::make_unique<StripedChunk>(place, std::move(numbers), stripe, resources);
}

}  // namespace weir::columnar
