#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <weir/io/columnar/messages.hpp>

#include "memory.hpp"
#include "shared_memory.hpp"

namespace weir::columnar {

/// Some rows of the chosen columns, in their plain types.
struct Block {
  std::uint64_t first_row = 0;
  std::int64_t rows = 0;
  arrow::ArrayVector columns{};
  double progress = 0;  ///< The part of the scan that ends with it.
};

/// One way through a table, which must outlive it.
class Scan {
 public:
  virtual ~Scan() = default;

  /// Nothing at the end. No block is empty.
  virtual std::optional<Block> next() = 0;
};

class Table {
 public:
  virtual ~Table() = default;

  virtual std::unique_ptr<Scan> scan(const Request& request) = 0;

  std::shared_ptr<arrow::Schema> schema;
  std::int64_t rows = -1;  ///< If it is known.
};

struct Resources {
  LimitedPool& pool;
  SharedMemory& shared;
  std::size_t threads;
};

std::unique_ptr<Table> open_parquet(const std::string& path, const Resources& resources);
std::unique_ptr<Table> open_ipc(const std::string& path, ColumnarForm form,
                                const Resources& resources);

/// It can be scanned only once.
std::unique_ptr<Table> open_ipc(std::shared_ptr<arrow::io::InputStream> stream,
                                const Resources& resources);

/// What the libraries find wrong with a file.
struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw Fault{status.message()};
}

template <typename T>
T take(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace weir::columnar
