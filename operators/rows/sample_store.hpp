#pragma once

#include <weir/operators/rows/feature_binding.hpp>
#include <weir/operators/rows/sample_numbers.hpp>
#include <weir/operators/store/row_store.hpp>

namespace weir {

/// The rows of a data matrix as they were listed, each with an id of its own. A row may have come
/// in pieces, or as entries in no order.
class SampleStore {
 public:
  /// `scratch` may be null.
  SampleStore(std::size_t memory, std::shared_ptr<Scratch> scratch)
      : entries_{memory, std::move(scratch)} {}

  /// The blocks of sparse rows or of entries, for append(). It may run on many batches at once.
  static void encode(const Batch& batch, const FeatureBinding* binding, Buffer<std::byte>& blocks);

  /// Throws unless append() can take the batch.
  void admit(const Batch& batch) const;

  /// `blocks` number their rows as the batch does, or from 0 if it does not. They are changed.
  void append(const Batch& batch, Buffer<std::byte>& blocks);

  /// Puts saved rows after these, and adds `column_offset` to their columns. `change` may replace
  /// each row if they are all whole. If they do not fit, it throws and changes nothing.
  void merge(const Snapshot& other, std::uint64_t column_offset,
             const std::function<void(RowList&)>& change = {});

  void save(Snapshot& snapshot) const;

  [[nodiscard]] const EntryStore& entries() const { return entries_; }
  [[nodiscard]] const SampleNumbers& numbers() const { return numbers_; }

  /// Whether each row lies in one place.
  [[nodiscard]] bool has_whole_rows() const { return whole_rows_; }

  /// The rows by rising id: the store itself, or else a sorted copy.
  [[nodiscard]] SharedStore rising_rows(const Workspace& workspace, std::size_t keep_free) const;

  /// Visits all rows that have entries, a few at a time, each of them whole. The visitor may change
  /// them. Only rows that are not whole need the workspace.
  void each_whole_row(const Workspace& workspace, const std::function<void(RowList&)>& visit) const;

  /// The same for saved rows.
  static void each_saved_row(const Snapshot& saved, const Workspace& workspace,
                             const std::function<void(RowList&)>& visit);

  /// Throws the error for a store that is full, and that `cause` cannot do without.
  [[noreturn]] void throw_full(const std::string& cause) const;

 private:
  EntryStore entries_;
  SampleNumbers numbers_;
  bool whole_rows_ = true;
};

/// The error for a batch whose rows are not whole, where they have to be.
[[noreturn]] void throw_ungrouped(const Batch& batch);

inline bool has_whole_rows(const Batch& batch) {
  return batch.schema->layout != Layout::entries && !batch.first_split_row;
}

}  // namespace weir
