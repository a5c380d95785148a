#pragma once

#include <weir/io/columnar/arrow_link.hpp>
#include <weir/io/columnar/form.hpp>
#include <weir/io/columnar/row_slices.hpp>
#include <weir/io/file_head.hpp>

namespace weir {

/// The part of a Reader for a Parquet or Arrow input, whose rows come from weir-arrow and are not
/// cut from its bytes. The methods are those of Reader.
///
/// In the ledger, a file is known by its print, and a pass goes on from the count of its rows.
class ColumnarInput {
 public:
  /// Reads the schema and the first rows. The opening's window must outlive it.
  ColumnarInput(const Opening& opening, ColumnarForm form, std::shared_ptr<Descriptor> descriptor);

  [[nodiscard]] const std::shared_ptr<Schema>& schema() const { return records_->schema; }
  [[nodiscard]] const std::vector<std::string>& field_names() const {
    return records_->field_names;
  }
  [[nodiscard]] bool abandoned() const { return account_ && !account_->wanted; }

  /// It has the first rows as text, by which the same table shows when it is written anew.
  [[nodiscard]] FileHead head() const;

  /// Whether it is the file of that record.
  [[nodiscard]] bool is_file_of(const InputRecord& record) const;

  /// Whether is_file_of() could miss a change.
  [[nodiscard]] bool is_known_by_samples() const;

  bool divide(const ReadOptions::Share& share);
  void begin(InputRecord record, std::uint32_t input, InputObserver observer);
  bool send_next(Outlet& outlet);

 private:
  void open_records(const Opening& opening, const columnar::TableHead& head);
  [[nodiscard]] std::shared_ptr<const ColumnBlock> next_block();
  [[nodiscard]] bool has_rows();
  [[nodiscard]] std::size_t bytes_per_row() const;
  void send(Outlet& outlet, std::size_t count, bool last, const std::exception_ptr& failure);

  Window& window_;
  std::shared_ptr<Descriptor> descriptor_;
  std::vector<PartitionKey> keys_;
  columnar::Request request_;
  ArrowLink link_;
  ColumnPlaces places_;
  std::shared_ptr<ArrowRecords> records_;
  std::string head_text_;
  Fingerprint no_header_;
  std::optional<std::uint64_t> print_;  // Only of a file, and if the ledger will be saved.

  std::shared_ptr<RowAccount> account_;
  std::shared_ptr<const ColumnBlock> block_;
  std::uint64_t row_ = 0;    // The next one to send, in the file.
  std::uint64_t taken_ = 0;  // The rows of this share before it.
};

}  // namespace weir
