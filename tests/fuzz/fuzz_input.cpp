// Any bytes as an input file. They must give records or one of weir's errors, and the same ones
// however they are cut into batches. Short batches mostly take the careful parsers and long ones
// the vectorised, so this compares those too. WEIR_FUZZ_FORMAT keeps to one format.
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include <sys/mman.h>
#include <unistd.h>

#include <weir/engine/random.hpp>
#include <weir/io/reader.hpp>

namespace {

// A few compressed bytes may stand for gigabytes.
constexpr std::size_t most_bytes = 3 << 20U;

void require(bool sound) {
  if (!sound) std::abort();
}

struct Outcome {
  void add(std::uint64_t bits) { hash = weir::mix(hash ^ bits) + 1; }
  void add(double value) { add(std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value)); }
  void add(std::string_view text) { add(weir::digest_of(text)); }

  std::uint64_t hash = 0;
  std::size_t bytes = 0;
  std::string failure;
};

/// Also checks what sketches rely on.
void add_records(const weir::Batch& batch, Outcome& outcome) {
  const weir::Schema& schema = *batch.schema;
  require(batch.imaginary.size() == (schema.complex ? batch.entries.size() : 0));
  require(batch.names.size() == (schema.named ? 2 * batch.entries.size() : 0));
  if (schema.layout == weir::Layout::sparse_rows)
    require(batch.entries.size() == (batch.row_ends.empty() ? 0 : batch.row_ends.back()));
  for (std::size_t at = 0; at < batch.entries.size(); ++at) {
    const weir::Entry& entry = batch.entries[at];
    require(schema.labelled || std::isfinite(entry.value));
    require(schema.rows == 0 || (entry.row - schema.first_id < schema.rows &&
                                 entry.column - schema.first_id <= schema.width - 1));
    outcome.add(entry.row);
    outcome.add(entry.column);
    outcome.add(entry.value);
    if (schema.complex) outcome.add(batch.imaginary[at]);
  }
  if (schema.layout == weir::Layout::table) {
    for (std::size_t at = 0; at < batch.table().size(); ++at) {
      const std::size_t column = at % schema.columns.size();
      const double value = batch.table()[at];
      if (schema.columns[column].categorical && !std::isnan(value)) {
        outcome.add(batch.levels.at(column).at(static_cast<std::size_t>(value)));
      } else {
        outcome.add(value);
      }
    }
  }
}

/// Decodes each parcel at once, since starting a graph would take most of a run's time.
class Inline final : public weir::Outlet {
 public:
  explicit Inline(weir::Records records) : demand_{.records = records} {}

  void send(std::size_t /*bytes*/, const std::function<void(weir::Parcel&)>& fill) override {
    weir::Parcel parcel;
    fill(parcel);
    outcome.bytes += parcel.bytes.size();
    parcel.attempt([&] { parcel.decoder->parse(parcel); });
    parcel.attempt([&] { parcel.decoder->settle(parcel); });
    add_records(parcel.batch, outcome);
    try {
      parcel.decoder->commit(parcel);
    } catch (const weir::Error& error) {
      outcome.failure = error.what();
    }
  }

  void share_out(std::size_t count, const std::function<void(std::size_t)>& task) override {
    for (std::size_t at = 0; at < count; ++at) task(at);
  }

  [[nodiscard]] std::size_t threads() const override { return 2; }
  [[nodiscard]] bool stopping() const override { return outcome.bytes > most_bytes; }
  [[nodiscard]] const weir::MemoryPlan& plan() const override { return plan_; }
  [[nodiscard]] const weir::Demand& demand() const override { return demand_; }

  Outcome outcome;

 private:
  weir::MemoryPlan plan_{weir::least_memory};
  weir::Demand demand_;
};

Outcome read(std::string_view bytes, std::uint8_t choice, std::size_t stretch) {
  weir::ReadOptions options{.transpose = (choice & 4U) != 0};
  if (const char* const format = std::getenv("WEIR_FUZZ_FORMAT"))
    options.format = weir::parse_choice<weir::FileFormat>(format);
  Inline outlet{static_cast<weir::Records>(choice % 4)};
  const int file = ::memfd_create("input", 0);
  require(::pwrite(file, bytes.data(), bytes.size(), 0) >= 0);
  try {
    weir::Reader reader{"input", std::make_shared<weir::Descriptor>(file), options, outlet.demand(),
                        std::make_shared<weir::Allowance>(outlet.plan(), 1, &outlet)};
    reader.begin({}, {.buffer_bytes = [&] {
                   return outlet.outcome.bytes < 8192 ? stretch : weir::no_limit;
                 }});
    reader.send_all(outlet);
  } catch (const weir::Error& error) {
    outlet.outcome.failure = error.what();
  }
  return outlet.outcome;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  // The last byte picks the options, so that real files serve as seeds.
  const std::string_view bytes{reinterpret_cast<const char*>(data), size - 1};
  const Outcome whole = read(bytes, data[size - 1], 4096);
  if (whole.bytes > most_bytes / 8) return 0;
  const Outcome cut = read(bytes, data[size - 1], 64);
  if (whole.failure.empty() == cut.failure.empty() &&
      (!whole.failure.empty() || whole.hash == cut.hash))
    return 0;
  std::cerr << "whole: " << whole.failure << "\ncut: " << cut.failure << '\n';
  std::abort();
}
