#pragma once

#include <functional>
#include <memory>
#include <string>

#include <weir/engine/source.hpp>
#include <weir/io/bytes/descriptor.hpp>
#include <weir/io/file_head.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

class ColumnarInput;

/// One open input, from its first byte to its last parcel.
class Reader {
 public:
  /// Recognises the compression and the format, and reads the header. `folder` is the one whose
  /// matrix this is, if any.
  Reader(std::string name, std::shared_ptr<Descriptor> descriptor, const ReadOptions& options,
         const Demand& demand, const std::shared_ptr<Allowance>& allowance,
         const std::optional<TenxFolder>& folder = {}, const InputPath* path = nullptr);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  [[nodiscard]] const std::shared_ptr<Schema>& schema() const;

  /// As in Demand.
  [[nodiscard]] const std::vector<std::string>& field_names() const;

  /// Whether pass_over() compares only samples of its bytes.
  [[nodiscard]] bool is_known_by_samples() const;

  [[nodiscard]] bool compressed() const { return compressed_; }

  /// The memory that decompressing may come to need.
  [[nodiscard]] std::size_t footprint() const { return window_.stream()->footprint(); }

  /// Whether a fault has ended this input while the pass goes on.
  [[nodiscard]] bool abandoned() const;

  /// Whether no part of a record is waiting for its rest.
  [[nodiscard]] bool between_records() const { return window_.text().empty(); }

  /// It lasts until the reader moves on.
  FileHead head();

  void mark_types_as_guessed();

  enum class Match : std::uint8_t { holds_it, ends_sooner, differs };

  /// Passes from the header over what `record` says was taken before, and compares those bytes.
  [[nodiscard]] Match pass_over(const InputRecord& record);

  /// The count and the digest of the bytes that were passed over.
  [[nodiscard]] InputRecord passed() const;

  /// Whether that many bytes follow them.
  [[nodiscard]] bool has_more(std::size_t bytes);

  /// Whether they end in a line that goes on.
  [[nodiscard]] bool inside_record();

  /// Keeps to one share of the file. Returns false if the input cannot be divided.
  bool divide(const ReadOptions::Share& share);

  struct Delivery {
    std::uint32_t input = 0;
    InputObserver observer{};
    bool digest = false;
    /// A socket may break at any byte, so its last record counts only with its line break.
    bool may_break_off = false;
    bool hold_last_line = false;  ///< See ReadOptions::hold_last_lines.
    /// If set, it caps the bytes to buffer.
    std::function<std::size_t()> buffer_bytes{};
  };

  /// Readies the sending. `record` describes the records before, and gets the header's extent.
  void begin(InputRecord record, Delivery delivery);

  /// Sends about one batch. Returns false once there is no more.
  bool send_next(Outlet& outlet);

  void send_all(Outlet& outlet) {
    while (send_next(outlet)) {
    }
  }

  /// Does the reading and decompressing for the next batch now, on any thread.
  void read_ahead() {
    if (!by_ranges_) window_.fill(stretch());
  }

  /// Plain bytes after the header, those of an earlier pass included.
  [[nodiscard]] std::uint64_t bytes_sent() const { return position_ - header_bytes_; }

 private:
  [[nodiscard]] std::size_t stretch() const;
  [[nodiscard]] std::string_view in_share() const {
    return window_.text().substr(0, stop_byte_ - position_);
  }
  [[nodiscard]] bool is_plain_file() const;
  [[nodiscard]] std::size_t cut(std::string_view text) const;
  [[nodiscard]] std::size_t next_range() const;
  bool skip_to(std::uint64_t end, Digest* also);
  bool send_range(Outlet& outlet);
  bool send_whole_records(Outlet& outlet);
  void send_rest(Outlet& outlet);
  void send(Outlet& outlet, std::size_t size, bool last, const std::exception_ptr& failure);

  std::shared_ptr<Descriptor> descriptor_;
  Window window_;
  bool compressed_ = false;
  std::unique_ptr<ColumnarInput> columnar_;  // If set, there is no format and no decoder.
  std::shared_ptr<Format> format_;
  std::shared_ptr<InputDecoder> decoder_;
  Delivery delivery_;
  bool inside_line_ = false;     // After skip_to().
  bool by_ranges_ = false;       // Workers fetch the bytes, and the window stands still.
  bool cuts_at_lines_ = false;   // Without regard to quotes, which the decoder then sees to.
  std::uint64_t announced_ = 0;  // The system has been told of the reads up to here.
  std::uint64_t header_bytes_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t stop_byte_ = no_limit;
};

}  // namespace weir
