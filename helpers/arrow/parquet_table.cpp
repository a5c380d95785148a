#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include <arrow/io/file.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/size_statistics.h>

#include "column_chunk.hpp"
#include "decoder_team.hpp"
#include "plain.hpp"

namespace weir::columnar {
namespace {

// A parsed footer takes up to that many times its size in the file.
constexpr std::size_t footer_growth = 10;
// Stripes take this part of the pool, and so many times as long as the pages exceed that part.
constexpr double stripes_share = 0.6;
constexpr std::size_t most_pools_of_pages = 4;

using Field = parquet::arrow::SchemaField;

/// The file ends in the length of its footer, and a magic number.
std::size_t footer_bytes(arrow::io::RandomAccessFile& file) {
  constexpr std::int64_t tail_bytes = 8;
  const std::int64_t size = take(file.GetSize());
  const auto tail = take(file.ReadAt(std::max<std::int64_t>(size - tail_bytes, 0), tail_bytes));
  if (size < 2 * tail_bytes || !std::string_view{*tail}.ends_with("PAR1"))
    throw std::runtime_error{"it is truncated, or still being written: its footer is missing"};
  std::uint32_t length = 0;
  std::memcpy(&length, tail->data(), sizeof(length));
  if (length > size) throw Fault{"its footer is longer than the file"};
  return length;
}

class ParquetScan final : public Scan {
 public:
  ParquetScan(parquet::arrow::FileReader& file, std::vector<RowGroup> groups,
              std::vector<const Field*> fields, const Resources& resources)
      : file_{file},
        groups_{std::move(groups)},
        fields_{std::move(fields)},
        resources_{resources},
        block_rows_{file.properties().batch_size()} {
    for (const RowGroup& group : groups_) all_rows_ += static_cast<double>(group.rows);
    if (!fields_.empty()) start_team();
  }

  std::optional<Block> next() override {
    if (group_ == groups_.size()) return std::nullopt;
    const RowGroup& group = groups_[group_];
    Block block{.first_row = group.first_row + static_cast<std::uint64_t>(row_),
                .rows = std::min(block_rows_, group.rows - row_)};
    if (team_) block.columns = next_columns();
    row_ += block.rows;
    block.progress = (static_cast<double>(group.first_row - groups_.front().first_row) +
                      static_cast<double>(row_)) /
                     all_rows_;
    if (row_ == group.rows) {
      ++group_;
      row_ = 0;
    }
    return block;
  }

 private:
  /// It begins at the next block.
  void start_team() {
    std::vector<std::size_t> blocks;
    for (std::size_t at = group_; at < groups_.size(); ++at) {
      const std::int64_t rows = groups_[at].rows - (at == group_ ? row_ : 0);
      blocks.push_back(static_cast<std::size_t>((rows - 1) / block_rows_ + 1));
    }
    const auto open = [this, first = group_, row = row_](std::size_t group, std::size_t column) {
      const ChunkPlace place{file_, *fields_[column], groups_[first + group], group == 0 ? row : 0};
      return [this, place, chunk = std::shared_ptr<ColumnChunk>{}]() mutable {
        return decode(place, chunk);
      };
    };
    team_.emplace(std::move(blocks), fields_.size(), open, resources_);
  }

  arrow::ArrayVector next_columns() {
    while (true) {
      try {
        return team_->next();
      } catch (const NoRoom& lack) {
        team_.reset();
        save_memory(lack);
        start_team();
      }
    }
  }

  /// If a page of each column does not fit, the same blocks come in stripes, and then on one
  /// thread.
  void save_memory(const NoRoom& lack) {
    LimitedPool& pool = resources_.pool;
    if (!first_lack_ && lack.bytes > most_pools_of_pages * pool.limit()) {
      // The refusal should not depend on how many threads had pages in hand.
      if (std::exchange(resources_.threads, 1) == 1) throw NoRoom{lack};
    } else if (!first_lack_) {
      first_lack_ = lack;
      const auto stripes =
          static_cast<std::size_t>(stripes_share * static_cast<double>(pool.free()));
      stripe_ = stripes / fields_.size() + 1;
      // Each thread has one column open, with a compressed page beside it.
      const std::size_t thread_bytes = 2 * lack.bytes / fields_.size() + 1;
      resources_.threads =
          std::clamp<std::size_t>((pool.free() - stripes) / thread_bytes, 1, resources_.threads);
    } else if (!std::exchange(is_last_try_, true)) {
      stripe_ = stripe_ / 2 + 1;
      resources_.threads = 1;
    } else {
      throw NoRoom{std::max(lack.bytes, first_lack_->bytes), lack.what()};
    }
    pool.forget_refusal();
    opened_ = 0;
  }

  std::shared_ptr<arrow::Array> decode(const ChunkPlace& place,
                                       std::shared_ptr<ColumnChunk>& chunk) {
    try {
      if (chunk) return chunk->next();
      chunk = open_chunk(place, stripe_, resources_);
      auto piece = chunk->next();
      ++opened_;
      return piece;
    } catch (const std::exception& error) {
      if (resources_.pool.refused() > 0) refuse();
      throw Fault{fmt::format("column '{}' of row group {}: {}", place.field.field->name(),
                              place.group.number + 1, error.what())};
    }
  }

  /// The columns that have not been opened will need about as much as the others.
  [[noreturn]] void refuse() const {
    const std::size_t opened = std::clamp<std::size_t>(opened_, 1, fields_.size());
    throw NoRoom{resources_.pool.refused() / opened * fields_.size(),
                 fmt::format("reading {} of its columns side by side", fields_.size())};
  }

  parquet::arrow::FileReader& file_;
  std::vector<RowGroup> groups_;
  std::vector<const Field*> fields_;
  Resources resources_;
  std::int64_t block_rows_;
  double all_rows_ = 0;
  std::size_t group_ = 0;
  std::int64_t row_ = 0;  // Within that group.
  std::atomic<std::size_t> opened_ = 0;
  std::size_t stripe_ = 0;  // As in open_chunk().
  std::optional<NoRoom> first_lack_;
  bool is_last_try_ = false;
  std::optional<DecoderTeam> team_;
};

class ParquetTable final : public Table {
 public:
  ParquetTable(const std::string& path, const Resources& resources) : resources_{resources} {
    const auto file = take(arrow::io::ReadableFile::Open(path, &resources.pool));
    footer_room_ = resources.pool.set_aside(footer_growth * footer_bytes(*file), "its footer");
    // With these, a column holds one page at a time, and not all of its row group.
    parquet::ReaderProperties pages{&resources.pool};
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties columns{false};
    columns.set_pre_buffer(false);
    // In nanoseconds, a date such as 9999-12-31 would wrap round.
    columns.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);

    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file, pages));
    file_ = take(builder.memory_pool(&resources.pool)->properties(columns)->Build());
    check(file_->GetSchema(&schema));
    metadata_ = file_->parquet_reader()->metadata();
    list_groups();
  }

  std::unique_ptr<Scan> scan(const Request& request) override {
    std::vector<RowGroup> groups;
    for (const RowGroup& group : groups_) {
      // A group goes to the share in which its middle lies.
      const double middle =
          static_cast<double>(group.first_row) + static_cast<double>(group.rows) / 2;
      const auto part =
          static_cast<std::uint32_t>(middle / static_cast<double>(rows) * request.parts);
      const std::uint64_t end = group.first_row + static_cast<std::uint64_t>(group.rows);
      if (part == request.part && end > request.first_row) groups.push_back(group);
    }
    std::vector<const Field*> fields;
    std::size_t row_bytes = 0;
    for (const std::size_t column : request.columns) {
      const Field& field = file_->manifest().schema_fields.at(column);
      fields.push_back(&field);
      row_bytes += std::max(value_bytes(field.field->type()), text_bytes(field.column_index));
    }
    file_->set_batch_size(rows_per_block(row_bytes));
    return std::make_unique<ParquetScan>(*file_, std::move(groups), std::move(fields), resources_);
  }

 private:
  void list_groups() {
    // That keeps sums and shares of rows exact as doubles.
    constexpr std::int64_t most_rows = std::int64_t{1} << 52;
    rows = 0;
    for (int number = 0; number < metadata_->num_row_groups(); ++number) {
      const std::int64_t count = metadata_->RowGroup(number)->num_rows();
      if (count < 0 || count > most_rows - rows) throw Fault{"a row group has an impossible size"};
      if (count > 0) groups_.push_back({number, static_cast<std::uint64_t>(rows), count});
      rows += count;
    }
    // Some writers leave the total at 0.
    if (metadata_->num_rows() != rows && metadata_->num_rows() != 0) {
      throw Fault{fmt::format("its row groups have {} rows where {} are declared", rows,
                              metadata_->num_rows())};
    }
  }

  /// The largest mean length of a column's text in any row group, as far as the footer tells.
  [[nodiscard]] std::size_t text_bytes(int leaf) const {
    if (metadata_->schema()->Column(leaf)->physical_type() != parquet::Type::BYTE_ARRAY) return 0;
    std::int64_t longest = 0;
    for (const RowGroup& group : groups_) {
      const auto chunk = metadata_->RowGroup(group.number)->ColumnChunk(leaf);
      const auto sizes = chunk->size_statistics();
      const std::int64_t decoded = sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0;
      longest = std::max(longest, std::max(decoded, chunk->total_uncompressed_size()) / group.rows);
    }
    return std::min(static_cast<std::size_t>(longest), usual_block_bytes);
  }

  Resources resources_;
  std::shared_ptr<void> footer_room_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<RowGroup> groups_;  // Without the empty ones.
};

}  // namespace

std::unique_ptr<Table> open_parquet(const std::string& path, const Resources& resources) {
  return std::make_unique<ParquetTable>(path, resources);
}

}  // namespace weir::columnar
