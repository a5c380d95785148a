#pragma once

#include <functional>
#include <memory>

#include <arrow/io/interfaces.h>
#include <arrow/ipc/options.h>
#include <arrow/record_batch.h>

#include <weir/io/columnar/messages.hpp>

namespace weir::columnar {

/// The record batches of an Arrow file or stream, with the fields that its options include.
class IpcBatches {
 public:
  struct Placed {
    std::shared_ptr<arrow::RecordBatch> batch;  ///< Null at the end.
    std::uint64_t first_row = 0;
    double progress = 0;
  };

  virtual ~IpcBatches() = default;

  /// Passes over the batches that `request` does not want, where that can be done cheaply.
  virtual void narrow_to(const Request& /*request*/) {}

  virtual Placed next() = 0;

  /// The rows of the batch that could not be read, or 0 if that cannot be told.
  virtual std::int64_t rows_of_next() { return 0; }

  std::shared_ptr<arrow::Schema> schema;
};

/// `after_read` is called after each record batch, also after one that is only counted.
std::unique_ptr<IpcBatches> file_batches(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                         const arrow::ipc::IpcReadOptions& options,
                                         std::function<void()> after_read);

/// `size` is 0 if it is not known.
std::unique_ptr<IpcBatches> stream_batches(std::shared_ptr<arrow::io::InputStream> stream,
                                           std::int64_t size,
                                           const arrow::ipc::IpcReadOptions& options);

}  // namespace weir::columnar
