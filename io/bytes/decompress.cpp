#include <algorithm>
#include <cstring>
#include <exception>

#include <fmt/format.h>

#include <weir/engine/buffer.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/bytes/decompress.hpp>
#include <weir/io/bytes/frame_team.hpp>

namespace weir {
namespace {

constexpr std::size_t input_bytes = 128_KiB;
constexpr std::size_t producer_input_bytes = 16_KiB;
// Enough work for one thread to be worth handing over.
constexpr std::size_t least_run = 512_KiB;

/// Each block of BGZF is a whole gzip member, so only its last, empty one shows that none is lost.
class BgzfEnd final : public ByteStream {
 public:
  static bool is_bgzf(std::string_view head) {
    return head.size() >= 16 && head.starts_with(marker.substr(0, 4)) &&
           head.substr(12, 4) == marker.substr(12, 4);
  }

  BgzfEnd(std::shared_ptr<ByteStream> raw, std::string_view head) : raw_{std::move(raw)} {
    remember(head);
  }

  Read read(std::span<char> into) override {
    const Read got = raw_->read(into);
    remember({into.data(), got.bytes});
    if (got.ended && tail_ != marker)
      throw InputError{"the BGZF data is truncated: it lacks the empty block that ends it"};
    return got;
  }

 private:
  static constexpr std::string_view marker{
      "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0", 28};

  void remember(std::string_view bytes) {
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), marker.size()));
    tail_.erase(0, tail_.size() - std::min(tail_.size(), marker.size()));
  }

  std::shared_ptr<ByteStream> raw_;
  std::string tail_;
};

class Decompressor final : public ByteStream {
 public:
  Decompressor(std::unique_ptr<Codec> codec, std::string_view head, std::shared_ptr<ByteStream> raw,
               const std::shared_ptr<Allowance>& allowance, bool live)
      : codec_{std::move(codec)},
        raw_{std::move(raw)},
        allowance_{allowance},
        lease_{allowance, Lease::Use::decompressor},
        what_{fmt::format("its {} window", codec_->name())},
        input_(
            std::max(allowance->while_waiting ? producer_input_bytes : input_bytes, head.size())),
        unread_{input_.data(), head.size()},
        may_hire_{!live && allowance->helpers != nullptr} {
    std::ranges::copy(head, input_.begin());
    if (may_hire_) codec_->use_threads(allowance->helpers->threads(), allowance->room() / 2);
  }

  Read read(std::span<char> into) override {
    if (failure_) std::rethrow_exception(failure_);
    std::span<char> room = into;
    try {
      while (room.size() == into.size()) {
        if (const std::size_t count = from_team(into); count > 0) return {.bytes = count};
        if (unread_.empty() && !pending_ && !refill()) return {.ended = ended_};
        step(room);
        lease_.resize(bytes_to_lease(), what_, footprint());
      }
    } catch (const Error&) {
      if (room.size() == into.size()) throw;
      failure_ = std::current_exception();
    }
    return {.bytes = into.size() - room.size()};
  }

  [[nodiscard]] std::size_t footprint() const override { return codec_->footprint(); }

 private:
  /// A window is touched only as far as it is filled, so a short file may declare a long one. One
  /// of many producers waits for all of it before it begins, if that can ever be had.
  [[nodiscard]] std::size_t bytes_to_lease() const {
    if (allowance_->while_waiting && footprint() <= allowance_->room() / 2)
      return footprint() + producer_input_bytes;
    return std::min(footprint(), so_far_.plain + input_bytes) + input_bytes;
  }

  /// Returns whether there is anything for the codec to do.
  bool refill() {
    if (ended_ && !whole_) codec_->truncated();
    if (raw_failure_) std::rethrow_exception(raw_failure_);
    if (ended_) return false;
    const Read got = raw_->read(input_);
    unread_ = {input_.data(), got.bytes};
    ended_ = got.ended;
    // A codec with threads of its own may still be at work when its input ends.
    return got.bytes > 0 || (ended_ && !whole_);
  }

  void step(std::span<char>& room) {
    const FrameTeam::Run before{unread_.size(), room.size()};
    whole_ = codec_->step(unread_, room);
    pending_ = !whole_ && room.size() != before.plain;
    so_far_.packed += before.packed - unread_.size();
    so_far_.plain += before.plain - room.size();
    const bool more_frames = whole_ && !unread_.empty() && so_far_.plain >= least_run;
    if (more_frames && std::exchange(may_hire_, false))
      team_ = FrameTeam::create(*codec_, so_far_, allowance_);
  }

  std::size_t from_team(std::span<char> into) {
    if (!team_ || !whole_) return 0;
    for (;;) {
      if (const std::size_t count = team_->read(into); count > 0) return count;
      stock_up(team_->input_bytes_wanted());
      if (!team_->take(unread_)) return 0;
    }
  }

  /// A failure waits until what was read before it has been decompressed.
  void stock_up(std::size_t size) {
    std::size_t filled = unread_.size();
    if (2 * filled > size) return;
    std::memmove(input_.data(), unread_.data(), filled);
    input_.resize(std::max(input_.size(), size));
    try {
      while (filled < size && !ended_ && !raw_failure_) {
        const Read got = raw_->read(std::span{input_}.subspan(filled));
        filled += got.bytes;
        ended_ = got.ended;
        if (got.bytes == 0) break;
      }
    } catch (...) {
      raw_failure_ = std::current_exception();
    }
    unread_ = {input_.data(), filled};
  }

  std::unique_ptr<Codec> codec_;
  std::shared_ptr<ByteStream> raw_;
  std::shared_ptr<Allowance> allowance_;
  Lease lease_;
  std::string what_;
  Buffer<char> input_;
  std::span<char> unread_;
  bool may_hire_;
  std::unique_ptr<FrameTeam> team_;
  FrameTeam::Run so_far_{};
  bool whole_ = false;
  bool pending_ = false;  // The codec may hold output that needs no more input.
  bool ended_ = false;
  std::exception_ptr raw_failure_;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<ByteStream> decompress(std::unique_ptr<Codec> codec, std::string_view head,
                                       std::shared_ptr<ByteStream> raw,
                                       const std::shared_ptr<Allowance>& allowance, bool live) {
  if (BgzfEnd::is_bgzf(head)) raw = std::make_shared<BgzfEnd>(std::move(raw), head);
  return std::make_unique<Decompressor>(std::move(codec), head, std::move(raw), allowance, live);
}

}  // namespace weir
