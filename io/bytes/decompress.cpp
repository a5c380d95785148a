#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/buffer.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/bytes/decompress.hpp>

namespace weir {
namespace {

constexpr std::size_t input_bytes = 128_KiB;

class Decompressor final : public ByteStream {
 public:
  Decompressor(std::unique_ptr<Codec> codec, std::string_view head, std::shared_ptr<ByteStream> raw,
               const std::shared_ptr<Allowance>& allowance)
      : codec_{std::move(codec)},
        raw_{std::move(raw)},
        lease_{allowance},
        what_{fmt::format("its {} window", codec_->name())},
        input_(std::max(input_bytes, head.size())),
        unread_{input_.data(), head.size()} {
    std::ranges::copy(head, input_.begin());
  }

  Read read(std::span<char> into) override {
    if (failure_) std::rethrow_exception(failure_);
    std::span<char> room = into;
    try {
      while (room.size() == into.size()) {
        if (unread_.empty() && !pending_) {
          const Read got = raw_->read(input_);
          if (got.ended && !whole_) {
            throw InputError{fmt::format("the {} data is truncated", codec_->name())};
          }
          if (got.bytes == 0) return got;
          unread_ = {input_.data(), got.bytes};
        }
        whole_ = codec_->step(unread_, room);
        pending_ = !whole_ && room.size() != into.size();
      }
      // A window is touched only as far as it is filled, so a short file may declare a long one.
      produced_ += into.size() - room.size();
      const std::size_t footprint = codec_->footprint();
      lease_.resize(std::min(footprint, produced_ + input_bytes) + input_bytes, what_, footprint);
    } catch (const Error&) {
      if (room.size() == into.size()) throw;
      failure_ = std::current_exception();
    }
    return {.bytes = into.size() - room.size()};
  }

 private:
  std::unique_ptr<Codec> codec_;
  std::shared_ptr<ByteStream> raw_;
  Lease lease_;
  std::string what_;
  Buffer<char> input_;
  std::span<char> unread_;
  std::size_t produced_ = 0;
  bool whole_ = false;
  bool pending_ = false;  // The codec may hold output that needs no more input.
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<ByteStream> decompress(std::unique_ptr<Codec> codec, std::string_view head,
                                       std::shared_ptr<ByteStream> raw,
                                       const std::shared_ptr<Allowance>& allowance) {
  return std::make_unique<Decompressor>(std::move(codec), head, std::move(raw), allowance);
}

}  // namespace weir
