#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include <weir/engine/source.hpp>
#include <weir/io/bytes/fingerprint.hpp>
#include <weir/io/formats/format.hpp>
#include <weir/io/ledger.hpp>

namespace weir {

/// Who is told how an input is getting on. Both are called in stream order, between batches.
struct InputObserver {
  std::function<void(const InputRecord&)> progressed = [](const InputRecord&) {};
  /// If set, a fault ends only this input, and its message comes here.
  std::function<void(const std::string&)> cut_off{};

  /// Ends the input, and unless `cut_off` is set the pass, with `place` before the message.
  void fail(const std::exception_ptr& failure, const std::string& place) const;
};

/// Runs a step of decoding. If it throws, the batch has only the records before the fault.
template <typename Step>
void keep_good_records(Batch& batch, const Step& step) {
  try {
    step();
  } catch (const RecordError& error) {
    batch.truncate(error.record());
    throw;
  } catch (...) {
    batch.truncate(0);
    throw;
  }
}

/// Runs a format on the parcels of one input, keeps its record, and puts a place to each fault.
class InputDecoder final : public Decoder {
 public:
  struct Setup {
    std::uint32_t input = 0;
    InputObserver observer{};
    bool holds_last_line = false;
    /// Of the bytes before the first parcel. Without it, none is kept.
    std::optional<Fingerprint> fingerprint{};
    /// If set, parcels may be ranges of it, and text may be cut at any line, even inside a record.
    std::shared_ptr<const Descriptor> file{};
    std::size_t longest_record = no_limit;
  };

  /// `record` describes the bytes before the first parcel.
  InputDecoder(std::shared_ptr<Format> format, InputRecord record, Setup setup);

  void parse(Parcel& parcel) const override;
  void settle(Parcel& parcel) override;
  void commit(Parcel& parcel) override;
  [[nodiscard]] bool wanted() const override { return wanted_; }

 private:
  void parse_bytes(Parcel& parcel) const;
  void join_cut_record(Parcel& parcel);
  void hold_last_line(Parcel& parcel);
  void fail(const Parcel& parcel, std::uint64_t lines_before);

  std::shared_ptr<Format> format_;
  Setup setup_;
  Tally settled_;
  bool checks_end_;  // Not for a share of a file, or where an earlier pass has done so.
  InputRecord record_;
  std::string cut_record_;  // Its start, for the next parcel to go on with.
  std::shared_ptr<LastLine> last_line_;
  std::atomic<bool> wanted_ = true;
};

/// Throws `failure` again with `place` before its message, keeping its type.
[[noreturn]] void rethrow_at(const std::exception_ptr& failure, const std::string& place);

}  // namespace weir
