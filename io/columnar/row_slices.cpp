#include <fmt/format.h>

#include <weir/io/columnar/row_slices.hpp>

namespace weir {
namespace {

class SliceDecoder final : public Decoder {
 public:
  SliceDecoder(std::shared_ptr<RowAccount> account, RowSlice slice)
      : account_{std::move(account)}, slice_{std::move(slice)} {}

  void parse(Parcel& parcel) const override {
    Batch& batch = parcel.batch;
    const ArrowRecords& records = *account_->records;
    batch.schema = records.schema;
    batch.input = account_->input;
    if (slice_.block) {
      batch.first_record = slice_.taken_before;
      keep_good_records(
          batch, [&] { records.fill(slice_.block->batch(), slice_.first, slice_.count, batch); });
    } else {
      batch.first_record = slice_.taken_before * records.records_per_row;
    }
    batch.finite = all_finite(batch.table());
  }

  void settle(Parcel& parcel) override {
    if (!parcel.last || parcel.failure || !account_->checks_end) return;
    account_->records->finish(slice_.taken_before + slice_.count);
    parcel.batch.last = true;
  }

  void commit(Parcel& parcel) override {
    const std::size_t records = parcel.batch.schema ? parcel.batch.records() : 0;
    const std::size_t per_row = account_->records->records_per_row;
    const std::size_t rows = parcel.failure ? records / per_row : slice_.count;
    InputRecord& record = account_->record;
    record.bytes = slice_.bytes;
    record.lines += rows;
    record.records += records;
    record.entries += parcel.batch.entries.size();
    record.torn = records % per_row != 0;
    record.finished = parcel.last && !parcel.failure;
    account_->observer.progressed(record);
    if (!parcel.failure) return;
    account_->wanted = false;
    account_->observer.fail(
        parcel.failure,
        fmt::format("{}: row {}", account_->records->schema->input, slice_.row_in_file + rows + 1));
  }

  [[nodiscard]] bool wanted() const override { return account_->wanted; }

 private:
  std::shared_ptr<RowAccount> account_;
  RowSlice slice_;
};

}  // namespace

std::shared_ptr<Decoder> slice_decoder(std::shared_ptr<RowAccount> account, RowSlice slice) {
  return std::make_shared<SliceDecoder>(std::move(account), std::move(slice));
}

}  // namespace weir
