#pragma once

#include <atomic>
#include <memory>

#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/columnar/column_block.hpp>
#include <weir/io/input_decoder.hpp>

namespace weir {

/// What the slices of one input share. Only their commits change it.
struct RowAccount {
  std::shared_ptr<const ArrowRecords> records;
  /// Its `lines` are the rows that were taken, from which a later pass goes on.
  InputRecord record;
  std::uint32_t input = 0;
  InputObserver observer{};
  bool checks_end = false;  ///< Not for a share of a file, or where an earlier pass has done so.
  std::atomic<bool> wanted = true;
};

/// The rows of one parcel.
struct RowSlice {
  std::shared_ptr<const ColumnBlock> block{};  ///< Null if there are none.
  std::size_t first = 0;                       ///< Within the block.
  std::size_t count = 0;
  std::uint64_t taken_before = 0;  ///< The rows of this share that come before it.
  std::uint64_t row_in_file = 0;
  std::uint64_t bytes = 0;  ///< For InputRecord::bytes.
};

/// Turns the slice into records, keeps the account, and puts a row to a fault.
std::shared_ptr<Decoder> slice_decoder(std::shared_ptr<RowAccount> account, RowSlice slice);

}  // namespace weir
