#pragma once

#include <memory>
#include <vector>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "memory.hpp"

namespace weir::columnar {

/// To read some fields of a record batch, Arrow reserves addresses for all of it outside any pool,
/// and fills in what it needs. This counts those bytes in the pool until release().
class MeteredFile final : public arrow::io::RandomAccessFile {
 public:
  MeteredFile(std::shared_ptr<arrow::io::RandomAccessFile> file, LimitedPool& pool)
      : file_{std::move(file)}, pool_{pool} {}

  void release() { held_.clear(); }

  arrow::Result<std::int64_t> Read(std::int64_t size, void* into) override {
    try {
      held_.push_back(pool_.set_aside(static_cast<std::size_t>(size), "a record batch"));
    } catch (const NoRoom&) {
      return arrow::Status::OutOfMemory("no room");
    }
    return file_->Read(size, into);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    return file_->Read(size);
  }

  arrow::Status Close() override { return file_->Close(); }
  [[nodiscard]] bool closed() const override { return file_->closed(); }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return file_->Tell(); }
  arrow::Status Seek(std::int64_t position) override { return file_->Seek(position); }
  arrow::Result<std::int64_t> GetSize() override { return file_->GetSize(); }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  LimitedPool& pool_;
  std::vector<std::shared_ptr<void>> held_;
};

}  // namespace weir::columnar
