#include <algorithm>
#include <numeric>

#include <arrow/io/file.h>
#include <arrow/util/byte_size.h>

#include "common/watchdog.hpp"
#include "ipc_batches.hpp"
#include "metered_file.hpp"
#include "plain.hpp"
#include "table.hpp"

namespace weir::columnar {
namespace {

arrow::ipc::IpcReadOptions read_options(const Resources& resources) {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = &resources.pool;
  options.use_threads = resources.threads > 1;
  return options;
}

/// Cuts record batches into blocks.
class IpcScan final : public Scan {
 public:
  /// `places` are those of the chosen columns in a batch. Only a mapped file has `drop_pages`.
  IpcScan(std::unique_ptr<IpcBatches> batches, std::vector<std::size_t> places,
          std::function<void()> drop_pages, LimitedPool& pool)
      : batches_{std::move(batches)},
        places_{std::move(places)},
        drop_pages_{std::move(drop_pages)},
        pool_{pool},
        plain_(places_.size(), PlainColumn{&pool, true}) {
    for (const std::size_t place : places_)
      row_bytes_ += value_bytes(batches_->schema->field(static_cast<int>(place))->type());
  }

  std::optional<Block> next() override {
    if (drop_pages_) drop_pages_();
    while (!current_.batch || row_ == current_.batch->num_rows()) {
      if (!take_batch()) return std::nullopt;
    }
    Block block{.first_row = current_.first_row + static_cast<std::uint64_t>(row_),
                .rows = std::min(block_rows_, current_.batch->num_rows() - row_),
                .progress = current_.progress};
    for (std::size_t at = 0; at < places_.size(); ++at)
      block.columns.push_back(plain_[at](column(at)->Slice(row_, block.rows)));
    row_ += block.rows;
    return block;
  }

 private:
  [[nodiscard]] std::shared_ptr<arrow::Array> column(std::size_t at) const {
    return current_.batch->column(static_cast<int>(places_[at]));
  }

  bool take_batch() {
    current_ = {};
    dictionary_room_.reset();
    row_ = 0;
    try {
      current_ = batches_->next();
    } catch (const Fault&) {
      if (pool_.refused() == 0) throw;
      throw NoRoom{bytes_of_next_batch(), "one of its record batches"};
    }
    helper::heartbeat();
    if (!current_.batch) return false;
    check(current_.batch->Validate());
    if (current_.batch->num_rows() > 0) size_blocks();
    return true;
  }

  void size_blocks() {
    const auto rows = static_cast<std::size_t>(current_.batch->num_rows());
    std::size_t row_bytes = 0;
    std::size_t dictionary_bytes = 0;
    for (std::size_t at = 0; at < places_.size(); ++at) {
      const arrow::ArrayData& data = *column(at)->data();
      const arrow::ArrayData& values = data.dictionary ? *data.dictionary : data;
      const auto bytes = static_cast<std::size_t>(arrow::util::TotalBufferSize(values));
      const std::size_t count = data.dictionary ? static_cast<std::size_t>(values.length) : rows;
      row_bytes += std::max(value_bytes(data.type), bytes / std::max<std::size_t>(count, 1));
      if (data.dictionary && drop_pages_) dictionary_bytes += bytes;
    }
    block_rows_ = rows_per_block(row_bytes);
    dictionary_room_ = pool_.set_aside(dictionary_bytes, "the list of its categories");
  }

  /// With its compressed form beside it.
  [[nodiscard]] std::size_t bytes_of_next_batch() const {
    const std::size_t refused = pool_.refused();
    try {
      return std::max(refused, 2 * row_bytes_ * static_cast<std::size_t>(batches_->rows_of_next()));
    } catch (const Fault&) {  // Not even one column fits.
      return pool_.refused() * 2 * places_.size();
    }
  }

  std::unique_ptr<IpcBatches> batches_;
  std::vector<std::size_t> places_;
  std::function<void()> drop_pages_;
  LimitedPool& pool_;
  std::vector<PlainColumn> plain_;
  std::size_t row_bytes_ = 0;
  IpcBatches::Placed current_;
  std::shared_ptr<void> dictionary_room_;
  std::int64_t block_rows_ = 0;
  std::int64_t row_ = 0;  // Within the current batch.
};

/// A named file. Writers often put all rows in one batch, which can be read piece by piece if it
/// is mapped. A compressed one is read whole, since mapped pages would escape the pool's count.
class IpcTable final : public Table {
 public:
  IpcTable(std::string path, ColumnarForm form, const Resources& resources)
      : path_{std::move(path)}, form_{form}, resources_{resources} {
    schema = batches_of(open_plain(), read_options(resources))->schema;
  }

  std::unique_ptr<Scan> scan(const Request& request) override {
    const auto mapped = map_if_uncompressed();
    return mapped ? scan_mapped(mapped, request) : scan_compressed(request);
  }

 private:
  using File = std::shared_ptr<arrow::io::RandomAccessFile>;

  /// The fields that are not wanted cost nothing, since their pages are not touched.
  std::unique_ptr<Scan> scan_mapped(const File& file, const Request& request) {
    const std::shared_ptr<arrow::Buffer> mapping = take(file->ReadAt(0, take(file->GetSize())));
    check(file->Seek(0));
    const auto drop_pages = [mapping] {
      drop_mapped_pages(mapping->data(), static_cast<std::size_t>(mapping->size()));
    };
    auto batches = batches_of(file, read_options(resources_), drop_pages);
    batches->narrow_to(request);
    return std::make_unique<IpcScan>(std::move(batches), request.columns, drop_pages,
                                     resources_.pool);
  }

  std::unique_ptr<Scan> scan_compressed(const Request& request) {
    arrow::ipc::IpcReadOptions options = read_options(resources_);
    for (const std::size_t column : request.columns)
      options.included_fields.push_back(static_cast<int>(column));
    // None would mean all.
    if (options.included_fields.empty()) options.included_fields = {0};
    File file = open_plain();
    const auto metered = std::make_shared<MeteredFile>(file, resources_.pool);
    if (form_ == ColumnarForm::arrow_file) {
      helper::allow_addresses_for(static_cast<std::size_t>(take(file->GetSize())));
      file = metered;
    }
    auto batches = batches_of(file, options, [metered] { metered->release(); });
    batches->narrow_to(request);
    std::vector<std::size_t> places(request.columns.size());
    std::iota(places.begin(), places.end(), 0);
    return std::make_unique<IpcScan>(std::move(batches), std::move(places), nullptr,
                                     resources_.pool);
  }

  [[nodiscard]] File open_plain() const {
    return take(arrow::io::ReadableFile::Open(path_, &resources_.pool));
  }

  [[nodiscard]] std::unique_ptr<IpcBatches> batches_of(
      const File& file, const arrow::ipc::IpcReadOptions& options,
      std::function<void()> after_read = [] {}) const {
    if (form_ == ColumnarForm::arrow_file)
      return file_batches(file, options, std::move(after_read));
    return stream_batches(file, take(file->GetSize()), options);
  }

  /// Arrow does not tell the compression, but needs no memory for a batch that has none.
  [[nodiscard]] File map_if_uncompressed() const {
    const auto mapped = arrow::io::MemoryMappedFile::Open(path_, arrow::io::FileMode::READ);
    if (!mapped.ok()) return nullptr;
    LimitedPool nothing{0};
    arrow::ipc::IpcReadOptions options;
    options.memory_pool = &nothing;
    options.use_threads = false;
    try {
      const auto batches = batches_of(*mapped, options);
      IpcBatches::Placed first = batches->next();
      while (first.batch && first.batch->num_rows() == 0) first = batches->next();
    } catch (const std::runtime_error&) {  // The scan will meet any other fault in its turn.
    }
    return nothing.refused() == 0 ? *mapped : nullptr;
  }

  std::string path_;
  ColumnarForm form_;
  Resources resources_;
};

class PipedTable final : public Table {
 public:
  PipedTable(std::shared_ptr<arrow::io::InputStream> stream, const Resources& resources)
      : batches_{stream_batches(std::move(stream), 0, read_options(resources))},
        pool_{resources.pool} {
    schema = batches_->schema;
  }

  std::unique_ptr<Scan> scan(const Request& request) override {
    return std::make_unique<IpcScan>(std::move(batches_), request.columns, nullptr, pool_);
  }

 private:
  std::unique_ptr<IpcBatches> batches_;
  LimitedPool& pool_;
};

}  // namespace

std::unique_ptr<Table> open_ipc(const std::string& path, ColumnarForm form,
                                const Resources& resources) {
  return std::make_unique<IpcTable>(path, form, resources);
}

std::unique_ptr<Table> open_ipc(std::shared_ptr<arrow::io::InputStream> stream,
                                const Resources& resources) {
  return std::make_unique<PipedTable>(std::move(stream), resources);
}

}  // namespace weir::columnar
