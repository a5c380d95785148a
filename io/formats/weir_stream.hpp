#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/engine/sketch.hpp>
#include <weir/io/bytes/output.hpp>

// The binary stream format; docs/formats.md specifies it.
namespace weir {

bool is_weir_stream(std::string_view head);

/// Writes batches of entries, or of one table, as a weir stream.
class WeirStreamWriter final : public Sink {
 public:
  explicit WeirStreamWriter(OutputFile& output) : output_{output} {}

  void update(const Batch& batch) override;

  /// Writes the end marker, without which the stream reads as truncated.
  void finish();

 private:
  OutputFile& output_;
  std::shared_ptr<const Schema> schema_;
  std::uint64_t records_ = 0;
};

namespace weir_stream {

inline constexpr std::uint32_t skippable_magic = 0x184d2a57;
inline constexpr std::uint32_t version = 1;
inline constexpr std::size_t most_entries = 8192;
inline constexpr std::size_t most_cells = 16384;

/// A zstd skippable frame that says what the zstd frame after it holds.
struct Marker {
  enum Tag : std::uint32_t { header = 0x52494557, block = 0x4b434c42, end = 0x21444e45 };

  std::uint32_t magic = skippable_magic;
  std::uint32_t size = 16;
  std::uint32_t tag;
  std::uint32_t frame_bytes;
  std::uint64_t count;  ///< The version, the block's records, or all records.
};

}  // namespace weir_stream

}  // namespace weir
