#pragma once

#include <functional>
#include <memory>
#include <string>

#include <weir/engine/source.hpp>
#include <weir/io/bytes/descriptor.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

/// One open input, from its first byte to its last parcel.
class Reader {
 public:
  /// Recognises the compression and the format, and reads the header.
  Reader(std::string name, std::shared_ptr<Descriptor> descriptor, const ReadOptions& options,
         const Demand& demand, const std::shared_ptr<Allowance>& allowance);

  [[nodiscard]] const Format& format() const { return *format_; }

  /// Whether a fault has ended this input while the pass goes on.
  [[nodiscard]] bool abandoned() const { return decoder_ && !decoder_->wanted(); }

  /// Whether no part of a record is waiting for its rest.
  [[nodiscard]] bool between_records() const { return window_.text().empty(); }

  /// Names the first records, to recognise a copy of a file.
  std::uint64_t head_digest();

  /// Passes over what `record` says was taken before, and throws if those bytes have changed.
  void pass_over(const InputRecord& record);

  /// Keeps to one share of a plain text file. Returns false if the input cannot be divided.
  bool divide(std::uint32_t part, std::uint32_t parts);

  struct Delivery {
    std::uint32_t input = 0;
    InputObserver observer{};
    bool digest = false;
    /// A socket may break at any byte, so its last record counts only with its line break.
    bool may_break_off = false;
    /// If set, it caps the bytes to buffer.
    std::function<std::size_t()> buffer_bytes{};
  };

  /// Sends the remaining records. `record` describes those before, and gets the header's extent.
  void deliver(Outlet& outlet, InputRecord record, const Delivery& delivery);

 private:
  std::shared_ptr<Descriptor> descriptor_;
  Window window_;
  bool compressed_ = false;
  std::shared_ptr<Format> format_;
  std::shared_ptr<InputDecoder> decoder_;
  std::uint64_t stop_byte_ = no_limit;
};

}  // namespace weir
