#pragma once

#include <memory>
#include <string_view>

#include <weir/io/bytes/allowance.hpp>
#include <weir/io/bytes/byte_stream.hpp>
#include <weir/io/bytes/codec.hpp>

namespace weir {

/// The plain bytes of `raw`, whose first bytes `head` have been read already. It ends only where
/// the compressed data is whole, and otherwise throws. Unless it is `live`, it may wait for several
/// frames, to decompress them side by side.
std::unique_ptr<ByteStream> decompress(std::unique_ptr<Codec> codec, std::string_view head,
                                       std::shared_ptr<ByteStream> raw,
                                       const std::shared_ptr<Allowance>& allowance, bool live);

}  // namespace weir
