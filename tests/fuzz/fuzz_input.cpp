// Any bytes as an input file: they must give records or one of weir's errors. WEIR_FUZZ_FORMAT
// keeps to one format.
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include <sys/mman.h>
#include <unistd.h>

#include <weir/io/reader.hpp>

namespace {

/// The graph's steps in one thread, so that a run takes microseconds.
class Inline final : public weir::Outlet {
 public:
  explicit Inline(weir::Records records) : demand_{.records = records} {}

  void send(std::size_t /*bytes*/, const std::function<void(weir::Parcel&)>& fill) override {
    weir::Parcel parcel;
    fill(parcel);
    try {
      parcel.decoder->parse(parcel);
    } catch (const weir::Error&) {
      parcel.failure = std::current_exception();
    }
    try {
      parcel.decoder->settle(parcel);
    } catch (const weir::Error&) {
      parcel.failure = std::current_exception();
    }
    check(parcel.batch);
    try {
      parcel.decoder->commit(parcel);
    } catch (const weir::Error&) {
      failed_ = true;
    }
  }

  void share_out(std::size_t count, const std::function<void(std::size_t)>& task) override {
    for (std::size_t at = 0; at < count; ++at) task(at);
  }

  [[nodiscard]] std::size_t threads() const override { return 1; }
  [[nodiscard]] bool stopping() const override { return failed_; }
  [[nodiscard]] const weir::MemoryPlan& plan() const override { return plan_; }
  [[nodiscard]] const weir::Demand& demand() const override { return demand_; }

 private:
  /// What sketches rely on.
  static void check(const weir::Batch& batch) {
    const weir::Schema& schema = *batch.schema;
    bool sound = batch.imaginary.size() == (schema.complex ? batch.entries.size() : 0) &&
                 batch.names.size() == (schema.named ? 2 * batch.entries.size() : 0) &&
                 (schema.layout != weir::Layout::sparse_rows ||
                  batch.entries.size() == (batch.row_ends.empty() ? 0 : batch.row_ends.back()));
    for (std::size_t at = 0; schema.layout == weir::Layout::table && at < batch.table().size();
         ++at) {
      const std::size_t column = at % schema.columns.size();
      const double code = batch.table()[at];
      if (schema.columns[column].categorical && !std::isnan(code))
        sound &= code >= 0 && code < static_cast<double>(batch.levels.at(column).size());
    }
    if (!sound) std::abort();
  }

  weir::MemoryPlan plan_{weir::least_memory};
  weir::Demand demand_;
  bool failed_ = false;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  // The last byte picks the options, so that real files serve as seeds.
  const std::uint8_t choice = data[--size];
  weir::ReadOptions options{.transpose = (choice & 4U) != 0};
  if (const char* const format = std::getenv("WEIR_FUZZ_FORMAT"))
    options.format = weir::parse_choice<weir::FileFormat>(format);
  Inline outlet{static_cast<weir::Records>(choice % 4)};

  const int file = ::memfd_create("input", 0);
  if (::pwrite(file, data, size, 0) < 0) std::abort();
  try {
    weir::Reader reader{"input", std::make_shared<weir::Descriptor>(file), options, outlet.demand(),
                        std::make_shared<weir::Allowance>(outlet.plan())};
    reader.begin({}, {.buffer_bytes = [&] { return (choice & 8U) != 0 ? 200 : weir::no_limit; }});
    reader.send_all(outlet);
  } catch (const weir::Error&) {  // A refusal is a right outcome.
  }
  return 0;
}
