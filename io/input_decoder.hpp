#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include <weir/engine/source.hpp>
#include <weir/io/bytes/digest.hpp>
#include <weir/io/formats/format.hpp>
#include <weir/io/ledger.hpp>

namespace weir {

/// Who is told how an input is getting on. Both are called in stream order, between batches.
struct InputObserver {
  std::function<void(const InputRecord&)> progressed = [](const InputRecord&) {};
  /// If set, a fault ends only this input, and its message comes here.
  std::function<void(const std::string&)> cut_off{};
};

/// Runs a format on the parcels of one input, keeps its record, and puts a place to each fault.
class InputDecoder final : public Decoder {
 public:
  /// `record` and `digest` describe the bytes before the first parcel. Without a digest, none is
  /// kept.
  InputDecoder(std::shared_ptr<Format> format, std::uint32_t input, InputRecord record,
               std::optional<Digest> digest, InputObserver observer);

  void parse(Parcel& parcel) const override;
  void settle(Parcel& parcel) override;
  void commit(Parcel& parcel) override;
  [[nodiscard]] bool wanted() const override { return wanted_; }

 private:
  void fail(const Parcel& parcel, std::uint64_t lines_before);

  std::shared_ptr<Format> format_;
  std::uint32_t input_;
  Tally settled_;
  bool checks_end_;  // Not for a share of a file, or where an earlier pass has done so.
  InputRecord record_;
  std::optional<Digest> digest_;
  InputObserver observer_;
  std::atomic<bool> wanted_ = true;
};

/// Throws `failure` again with `place` before its message, keeping its type.
[[noreturn]] void rethrow_at(const std::exception_ptr& failure, const std::string& place);

}  // namespace weir
