#include "filters.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
extern "C" {
#include <lzf.h>
}

#include <weir/engine/error.hpp>

namespace weir::hdf5 {
namespace {

// The numbers that h5py and hdf5plugin write.
constexpr H5Z_filter_t lzf_filter = 32000;
constexpr H5Z_filter_t zstd_filter = 32015;

constexpr std::size_t most_codec_bytes = std::numeric_limits<std::uint32_t>::max();

/// ISA-L is much faster than the zlib inside the library.
std::size_t inflate_zlib(std::span<const char> from, std::span<char> to) {
  inflate_state state;
  isal_inflate_init(&state);
  state.crc_flag = ISAL_ZLIB;
  state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(from.data()));
  state.avail_in = static_cast<std::uint32_t>(from.size());
  state.next_out = reinterpret_cast<std::uint8_t*>(to.data());
  state.avail_out = static_cast<std::uint32_t>(to.size());
  return isal_inflate_stateless(&state) == ISAL_DECOMP_OK ? to.size() - state.avail_out : 0;
}

/// Returns the size of the result, or 0 if the data is corrupt or does not fit.
std::size_t decompress(H5Z_filter_t filter, std::span<const char> from, std::span<char> to) {
  if (from.empty() || from.size() > most_codec_bytes || to.size() > most_codec_bytes) return 0;
  if (filter == H5Z_FILTER_DEFLATE) return inflate_zlib(from, to);
  if (filter == lzf_filter) {
    return lzf_decompress(from.data(), static_cast<unsigned>(from.size()), to.data(),
                          static_cast<unsigned>(to.size()));
  }
  const std::size_t size = ZSTD_decompress(to.data(), to.size(), from.data(), from.size());
  return ZSTD_isError(size) != 0 ? 0 : size;
}

/// The library does not tell a filter how large a chunk is, so this tries ever larger buffers.
template <H5Z_filter_t filter>
std::size_t undo_for_library(unsigned flags, std::size_t /*count*/, const unsigned* /*values*/,
                             std::size_t bytes, std::size_t* capacity, void** buffer) {
  constexpr std::size_t usual_ratio = 4;
  if ((flags & H5Z_FLAG_REVERSE) == 0 || bytes == 0) return 0;
  for (std::size_t room = usual_ratio * bytes; room <= most_codec_bytes; room *= 2) {
    void* const plain = H5allocate_memory(room, false);
    if (plain == nullptr) return 0;
    const std::size_t size = decompress(filter, {static_cast<const char*>(*buffer), bytes},
                                        {static_cast<char*>(plain), room});
    if (size > 0) {
      H5free_memory(std::exchange(*buffer, plain));
      *capacity = room;
      return size;
    }
    H5free_memory(plain);
  }
  return 0;
}

template <H5Z_filter_t filter>
void register_filter(const char* name) {
  const H5Z_class2_t description{.version = H5Z_CLASS_T_VERS,
                                 .id = filter,
                                 .encoder_present = 0,
                                 .decoder_present = 1,
                                 .name = name,
                                 .filter = undo_for_library<filter>};
  checked(H5Zregister(&description), name);
}

/// A shuffled chunk has the first bytes of all values, then their second bytes, and so on.
template <std::size_t value_bytes>
void unshuffle(const char* __restrict from, char* __restrict to, std::size_t count) {
  for (std::size_t at = 0; at < count; ++at) {
    for (std::size_t byte = 0; byte < value_bytes; ++byte)
      to[at * value_bytes + byte] = from[byte * count + at];
  }
}

}  // namespace

void register_filters() {
  register_filter<lzf_filter>("lzf");
  register_filter<zstd_filter>("zstd");
}

Pipeline::Pipeline(const Node& dataset) : value_bytes_{H5Tget_size(dataset.type())} {
  const Handle properties = dataset.creation();
  const int count = checked(H5Pget_nfilters(properties), dataset.path());
  empty_ = count == 0;
  for (int at = 0; at < count; ++at) {
    std::array<char, 64> name{};
    unsigned parameter = 0;
    std::size_t parameters = 1;
    const H5Z_filter_t filter =
        checked(H5Pget_filter2(properties, at, nullptr, &parameters, &parameter, name.size(),
                               name.data(), nullptr),
                dataset.path());
    if (H5Zfilter_avail(filter) <= 0) {
      name.back() = '\0';
      throw InputError{fmt::format(
          "{} is compressed with the HDF5 filter {} '{}', which is not installed; write it with "
          "gzip or lzf",
          dataset.path(), filter, name.data())};
    }
    const bool compresses =
        filter == H5Z_FILTER_DEFLATE || filter == lzf_filter || filter == zstd_filter;
    if (filter == H5Z_FILTER_SHUFFLE && at == 0 && parameter == value_bytes_) {
      shuffled_ = true;
    } else if (compresses && at == count - 1) {
      compressor_ = filter;
    } else {
      decodable_ = false;
    }
  }
  // A writer can have the chunks at the edges stored without filters.
  unsigned options = 0;
  if (!empty_) checked(H5Pget_chunk_opts(properties, &options), dataset.path());
  if (options != 0) decodable_ = false;
}

bool Pipeline::decode(std::span<const char> stored, std::uint32_t skipped, std::span<char> scratch,
                      std::span<char> chunk) const {
  const bool is_shuffled = shuffled_ && (skipped & 1U) == 0 && value_bytes_ > 1;
  const std::uint32_t compressor_bit = shuffled_ ? 2 : 1;
  const std::span<char> plain = is_shuffled ? scratch : chunk;
  if (compressor_ != H5Z_FILTER_NONE && (skipped & compressor_bit) == 0) {
    if (decompress(compressor_, stored, plain) != chunk.size()) return false;
  } else {
    if (stored.size() != chunk.size()) return false;
    std::ranges::copy(stored, plain.begin());
  }
  if (!is_shuffled) return true;
  const std::size_t count = chunk.size() / value_bytes_;
  if (value_bytes_ == 2) unshuffle<2>(plain.data(), chunk.data(), count);
  if (value_bytes_ == 4) unshuffle<4>(plain.data(), chunk.data(), count);
  if (value_bytes_ == 8) unshuffle<8>(plain.data(), chunk.data(), count);
  return true;
}

}  // namespace weir::hdf5
