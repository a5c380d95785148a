#include "ipc_batches.hpp"

#include <arrow/ipc/reader.h>

#include "common/watchdog.hpp"
#include "table.hpp"

namespace weir::columnar {
namespace {

class FileBatches final : public IpcBatches {
 public:
  FileBatches(std::shared_ptr<arrow::io::RandomAccessFile> file,
              const arrow::ipc::IpcReadOptions& options, std::function<void()> after_read)
      : file_{std::move(file)}, options_{options}, after_read_{std::move(after_read)} {
    constexpr std::string_view magic = "ARROW1";
    const std::int64_t size = take(file_->GetSize());
    if (std::string_view{*take(file_->ReadAt(size - std::ssize(magic), magic.size()))} != magic)
      throw std::runtime_error{"it is truncated, or still being written: its footer is missing"};
    reader_ = take(arrow::ipc::RecordBatchFileReader::Open(file_, options));
    schema = reader_->schema();
    end_ = reader_->num_record_batches();
  }

  void narrow_to(const Request& request) override {
    const auto start_of = [&](std::int64_t part) {
      return static_cast<int>(reader_->num_record_batches() * part / request.parts);
    };
    const int first = start_of(request.part);
    end_ = start_of(request.part + 1);
    while (next_ < end_ && (next_ < first || row_ < request.first_row)) {
      const std::uint64_t end_row = row_ + static_cast<std::uint64_t>(rows_of_next());
      if (next_ >= first && end_row > request.first_row) break;
      row_ = end_row;
      ++next_;
    }
    first_ = next_;
  }

  Placed next() override {
    if (next_ == end_) return {};
    auto batch = read_next(*reader_);
    ++next_;
    const std::uint64_t first_row = row_;
    row_ += static_cast<std::uint64_t>(batch->num_rows());
    return {std::move(batch), first_row, static_cast<double>(next_ - first_) / (end_ - first_)};
  }

  /// The footer does not have the sizes of the batches, so one field is read for them.
  std::int64_t rows_of_next() override {
    if (options_.included_fields.size() <= 1) return read_next(*reader_)->num_rows();
    if (!counter_) {
      arrow::ipc::IpcReadOptions one_field = options_;
      one_field.included_fields.resize(1);
      counter_ = take(arrow::ipc::RecordBatchFileReader::Open(file_, one_field));
    }
    return read_next(*counter_)->num_rows();
  }

 private:
  std::shared_ptr<arrow::RecordBatch> read_next(arrow::ipc::RecordBatchFileReader& reader) {
    auto batch = reader.ReadRecordBatch(next_);
    after_read_();
    helper::heartbeat();
    return take(std::move(batch));
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  arrow::ipc::IpcReadOptions options_;
  std::function<void()> after_read_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> counter_;
  int first_ = 0;
  int next_ = 0;
  int end_ = 0;
  std::uint64_t row_ = 0;
};

class StreamBatches final : public IpcBatches {
 public:
  StreamBatches(std::shared_ptr<arrow::io::InputStream> stream, std::int64_t size,
                const arrow::ipc::IpcReadOptions& options)
      : stream_{std::move(stream)},
        size_{size},
        reader_{take(arrow::ipc::RecordBatchStreamReader::Open(stream_, options))} {
    schema = reader_->schema();
  }

  Placed next() override {
    const std::int64_t before = take(stream_->Tell());
    const std::int64_t messages = reader_->stats().num_messages;
    auto batch = take(reader_->Next());
    const std::int64_t after = take(stream_->Tell());
    if (!batch) {
      require_good_end(after > before && reader_->stats().num_messages == messages);
      return {};
    }
    const std::uint64_t first_row = row_;
    row_ += static_cast<std::uint64_t>(batch->num_rows());
    return {std::move(batch), first_row,
            size_ > 0 ? static_cast<double>(after) / static_cast<double>(size_) : 0};
  }

 private:
  /// Arrow would take a writer that died between two batches for one that has finished.
  void require_good_end(bool has_marker) {
    if (!has_marker) {
      throw std::runtime_error{
          "the Arrow stream has no end marker, so it is truncated, or its writer was not closed"};
    }
    if (take(stream_->Read(1))->size() > 0) {
      throw std::runtime_error{
          "more bytes follow the end of the Arrow stream; give each stream as an input of its own"};
    }
  }

  std::shared_ptr<arrow::io::InputStream> stream_;
  std::int64_t size_;
  std::shared_ptr<arrow::ipc::RecordBatchStreamReader> reader_;
  std::uint64_t row_ = 0;
};

}  // namespace

std::unique_ptr<IpcBatches> file_batches(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                         const arrow::ipc::IpcReadOptions& options,
                                         std::function<void()> after_read) {
  return std::make_unique<FileBatches>(std::move(file), options, std::move(after_read));
}

std::unique_ptr<IpcBatches> stream_batches(std::shared_ptr<arrow::io::InputStream> stream,
                                           std::int64_t size,
                                           const arrow::ipc::IpcReadOptions& options) {
  return std::make_unique<StreamBatches>(std::move(stream), size, options);
}

}  // namespace weir::columnar
