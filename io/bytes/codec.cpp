#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include <bzlib.h>
#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>

#include <weir/engine/error.hpp>
#include <weir/engine/memory.hpp>
#include <weir/io/bytes/codec.hpp>

namespace weir {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void corrupt(const Codec& codec, std::string_view cause) {
  throw InputError{fmt::format("the {} data is corrupt ({})", codec.name(), cause)};
}

std::uint8_t* unsigned_data(std::span<char> bytes) {
  return reinterpret_cast<std::uint8_t*>(bytes.data());
}

// Tape-minded tools pad the last member with zeros.
void skip_padding(std::span<char>& input) {
  while (!input.empty() && input.front() == 0) input = input.subspan(1);
}

template <typename Kind>
std::unique_ptr<Codec> make() {
  return std::make_unique<Kind>();
}

// Boost's zstd filter takes a truncated stream for a whole one, and refuses long windows.
class Zstd final : public Codec {
 public:
  Zstd() {
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  bool step(std::span<char>& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) corrupt(*this, ZSTD_getErrorName(status));
    input = input.subspan(from.pos);
    output = output.subspan(to.pos);
    return status == 0;
  }

  [[nodiscard]] std::size_t footprint() const override { return ZSTD_sizeof_DCtx(context_.get()); }
  [[nodiscard]] std::string_view name() const override { return "zstd"; }
  [[nodiscard]] std::unique_ptr<Codec> another() const override { return make<Zstd>(); }

  [[nodiscard]] std::size_t frame_bytes(std::string_view input) const override {
    const std::size_t size = ZSTD_findFrameCompressedSize(input.data(), input.size());
    return ZSTD_isError(size) != 0 ? 0 : size;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

// ISA-L has a vectorised inflater, and unlike Boost's filter it holds no output back.
class Gzip final : public Codec {
 public:
  Gzip() { isal_inflate_init(&state_); }

  bool step(std::span<char>& input, std::span<char>& output) override {
    if (stage_ == Stage::between_members) {
      skip_padding(input);
      if (input.empty()) return true;
      isal_inflate_reset(&state_);
      isal_gzip_header_init(&header_);
      stage_ = Stage::header;
    }
    state_.next_in = unsigned_data(input);
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = unsigned_data(output);
    state_.avail_out = static_cast<std::uint32_t>(std::min(output.size(), 1_GiB));
    const std::size_t room = state_.avail_out;
    if (stage_ == Stage::header) {
      // Left to isal_inflate, a header that arrives in pieces would lose its flags.
      const int status = isal_read_gzip_header(&state_, &header_);
      if (status < 0) corrupt(*this, "a bad member header");
      if (status == ISAL_DECOMP_OK) stage_ = Stage::body;
    }
    if (stage_ == Stage::body) {
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      const int status = isal_inflate(&state_);
      if (status == ISAL_INCORRECT_CHECKSUM) corrupt(*this, "a wrong checksum");
      if (status != ISAL_DECOMP_OK) corrupt(*this, "an invalid block");
      if (state_.block_state == ISAL_BLOCK_FINISH) stage_ = Stage::between_members;
    }
    input = input.last(state_.avail_in);
    output = output.subspan(room - state_.avail_out);
    return stage_ == Stage::between_members;
  }

  [[nodiscard]] std::size_t footprint() const override { return sizeof(*this); }
  [[nodiscard]] std::string_view name() const override { return "gzip"; }
  [[nodiscard]] std::unique_ptr<Codec> another() const override { return make<Gzip>(); }

  // Only BGZF, which bgzip writes, states a member's length.
  [[nodiscard]] std::size_t frame_bytes(std::string_view input) const override {
    if (input.size() < 18 || !input.starts_with("\x1f\x8b\x08\x04") ||
        input.substr(12, 4) != "BC\2\0"sv)
      return 0;
    std::uint16_t last = 0;
    std::memcpy(&last, input.data() + 16, sizeof(last));
    return last < input.size() ? last + std::size_t{1} : 0;
  }

 private:
  enum class Stage : std::uint8_t { between_members, header, body };
  inflate_state state_{};
  isal_gzip_header header_{};
  Stage stage_ = Stage::between_members;
};

// Boost's xz filter cannot tell how large a dictionary the stream asks for.
class Xz final : public Codec {
 public:
  ~Xz() override { lzma_end(&stream_); }

  bool step(std::span<char>& input, std::span<char>& output) override {
    if (between_streams_) {
      skip_padding(input);
      if (input.empty()) return true;
      if (lzma_stream_decoder_mt(&stream_, &threading_) != LZMA_OK) throw std::bad_alloc{};
    }
    stream_.next_in = unsigned_data(input);
    stream_.avail_in = input.size();
    stream_.next_out = unsigned_data(output);
    stream_.avail_out = output.size();
    const lzma_ret status = lzma_code(&stream_, LZMA_RUN);
    if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR) {
      corrupt(*this, "a bad block or checksum");
    }
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    return between_streams_ = status == LZMA_STREAM_END;
  }

  [[nodiscard]] std::size_t footprint() const override { return lzma_memusage(&stream_); }
  [[nodiscard]] std::string_view name() const override { return "xz"; }
  [[nodiscard]] std::unique_ptr<Codec> another() const override { return make<Xz>(); }

  void use_threads(std::size_t count, std::size_t bytes) override {
    threading_.threads = static_cast<std::uint32_t>(count);
    threading_.memlimit_threading = count > 1 ? bytes : 0;
  }

 private:
  lzma_stream stream_ = LZMA_STREAM_INIT;
  lzma_mt threading_{.threads = 1, .memlimit_stop = UINT64_MAX};
  bool between_streams_ = true;
};

// Boost's bzip2 filter does not stop between streams, where other threads could take over.
class Bzip2 final : public Codec {
 public:
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

  bool step(std::span<char>& input, std::span<char>& output) override {
    if (stream_.state == nullptr) {
      skip_padding(input);
      if (input.empty()) return true;
      if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc{};
    }
    stream_.next_in = input.data();
    stream_.avail_in = static_cast<unsigned>(input.size());
    stream_.next_out = output.data();
    stream_.avail_out = static_cast<unsigned>(output.size());
    const int status = BZ2_bzDecompress(&stream_);
    if (status != BZ_OK && status != BZ_STREAM_END) corrupt(*this, "a bad block or checksum");
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (status == BZ_STREAM_END) BZ2_bzDecompressEnd(&stream_);
    return status == BZ_STREAM_END;
  }

  [[nodiscard]] std::size_t footprint() const override { return 4_MiB; }
  [[nodiscard]] std::string_view name() const override { return "bzip2"; }
  [[nodiscard]] std::unique_ptr<Codec> another() const override { return make<Bzip2>(); }

  // pbzip2 writes many streams. Each starts with nine fixed bytes round the digit of its level.
  [[nodiscard]] std::size_t frame_bytes(std::string_view input) const override {
    for (auto at = input.find("1AY&SY", 8); at != std::string_view::npos;
         at = input.find("1AY&SY", at + 1)) {
      if (input.substr(at - 4, 3) == "BZh") return at - 4;
    }
    return 0;
  }

 private:
  bz_stream stream_{};
};

struct Magic {
  std::string_view bytes;
  std::unique_ptr<Codec> (*make)();
};

constexpr std::array magics{Magic{"\x28\xb5\x2f\xfd"sv, make<Zstd>},
                            Magic{"\x1f\x8b"sv, make<Gzip>},
                            Magic{"\xfd\x37\x7a\x58\x5a\x00"sv, make<Xz>}};

bool skippable_zstd_frame(std::string_view head) {
  return head.size() >= 4 && (head[0] & 0xf0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18";
}

// "BZh" alone could be the name of a column.
bool bzip2_stream(std::string_view head) {
  return head.size() >= 6 && head.starts_with("BZh") &&
         (head.substr(4, 2) == "1A" || head.substr(4, 2) == "\x17\x72");
}

}  // namespace

void Codec::truncated() const { throw InputError{fmt::format("the {} data is truncated", name())}; }

bool could_be_magic(std::string_view head) {
  return head.size() < longest_magic && head.find('\n') == std::string_view::npos;
}

std::unique_ptr<Codec> codec_for(std::string_view head) {
  if (skippable_zstd_frame(head)) return make<Zstd>();
  if (bzip2_stream(head)) return make<Bzip2>();
  for (const Magic& magic : magics) {
    if (head.starts_with(magic.bytes)) return magic.make();
  }
  return nullptr;
}

}  // namespace weir
