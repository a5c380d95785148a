#include <weir/engine/error.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/engine/slices.hpp>

namespace weir {
namespace {

// The rest of a parcel's room is for what the sinks make of the batch.
constexpr std::size_t batch_bytes_per_chunk_byte = 2;

class Slice final : public Decoder {
 public:
  explicit Slice(std::function<void(Batch&)> fill) : fill_{std::move(fill)} {}

  void parse(Parcel& parcel) const override {
    try {
      fill_(parcel.batch);
    } catch (const RecordError& error) {
      parcel.batch.truncate(error.record());
      throw;
    } catch (...) {
      parcel.batch.clear();
      throw;
    }
    parcel.batch.finite = all_finite(parcel.batch.table());
  }

  void settle(Parcel& /*parcel*/) override {}

  void commit(Parcel& parcel) override {
    if (parcel.failure) std::rethrow_exception(parcel.failure);
  }

 private:
  std::function<void(Batch&)> fill_;
};

}  // namespace

void send_slice(Outlet& outlet, std::size_t bytes, std::function<void(Batch&)> fill) {
  outlet.send(slice_weight(bytes),
              [&](Parcel& parcel) { parcel.decoder = std::make_shared<Slice>(std::move(fill)); });
}

std::size_t slice_weight(std::size_t bytes) { return bytes / batch_bytes_per_chunk_byte; }

std::size_t records_per_slice(const Outlet& outlet, std::size_t record_bytes) {
  return std::max<std::size_t>(batch_bytes_per_chunk_byte * outlet.plan().chunk / record_bytes, 1);
}

}  // namespace weir
