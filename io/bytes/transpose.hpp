#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include <weir/engine/buffer.hpp>
#include <weir/io/bytes/allowance.hpp>
#include <weir/io/bytes/byte_stream.hpp>

namespace weir {

struct ColumnMajor {
  std::uint64_t rows;
  std::size_t columns;
  std::size_t item_bytes;
  /// Fetches the bytes at an offset from the first item.
  std::function<void(std::uint64_t, std::span<char>)> read_at;
};

/// The same items row by row. Each byte is fetched once, in bands of rows.
std::shared_ptr<ByteStream> transpose(ColumnMajor matrix,
                                      const std::shared_ptr<Allowance>& allowance);

/// Room for a column-major matrix that arrives as a stream, and so must be held whole.
class HeldMatrix {
 public:
  /// Refuses a matrix of `bytes` that could not fit, but takes memory only as data arrives.
  HeldMatrix(const std::shared_ptr<Allowance>& allowance, std::size_t bytes);

  void append(std::span<const char> bytes);
  void read_at(std::uint64_t offset, std::span<char> into) const;

 private:
  Lease lease_;
  Buffer<char> bytes_;
};

}  // namespace weir
