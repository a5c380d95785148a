#pragma once

#include <exception>
#include <vector>

#include <weir/engine/buffer.hpp>
#include <weir/io/bytes/allowance.hpp>
#include <weir/io/bytes/codec.hpp>

namespace weir {

/// Decompresses runs of whole frames side by side, and gives their bytes back in order.
class FrameTeam {
 public:
  /// The sizes of a run, as measured on the first frames of the stream.
  struct Run {
    std::size_t packed;
    std::size_t plain;
  };

  /// Null unless the allowance has threads and room for enough runs at once.
  static std::unique_ptr<FrameTeam> create(const Codec& codec, Run run,
                                           const std::shared_ptr<Allowance>& allowance);

  FrameTeam(const Codec& codec, Run run, std::size_t size, std::shared_ptr<Allowance> allowance);

  /// How much input keeps the whole team busy.
  [[nodiscard]] std::size_t input_bytes_wanted() const { return members_.size() * 2 * run_.packed; }

  /// Takes whole frames off the front of `input`, which must last until read() has given them
  /// all. Returns whether there were any.
  bool take(std::span<char>& input);

  /// Returns 0 once all that was taken has been read.
  std::size_t read(std::span<char> into);

 private:
  struct Member {
    void decompress(std::size_t room);

    std::unique_ptr<Codec> codec;
    std::span<char> input;
    Buffer<char> plain;
    std::span<const char> unread;
    bool finished = true;
    std::exception_ptr failure;
  };

  static std::size_t bytes_per_member(Run run, std::size_t footprint) {
    return 2 * run.packed + 2 * run.plain + footprint;
  }

  Run run_;
  std::shared_ptr<Allowance> allowance_;
  Lease lease_;
  std::vector<Member> members_;
  std::size_t next_ = 0;
};

}  // namespace weir
