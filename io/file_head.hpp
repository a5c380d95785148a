#pragma once

#include <string>
#include <string_view>

#include <weir/io/bytes/digest.hpp>
#include <weir/io/ledger.hpp>

namespace weir {

/// The first records of an input. They tell whether an earlier pass has seen it, under any name,
/// compressed or not, and whether or not it has grown since.
class FileHead {
 public:
  static constexpr std::size_t most_bytes = 16384;

  /// `header` is the digest of the `header_bytes` before `text`. Both must outlive this.
  FileHead(const Digest& header, std::uint64_t header_bytes, std::string_view text);

  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] LineMarks marks() const;

  /// Whether a file of that name that starts like this holds what `earlier` has taken.
  [[nodiscard]] bool continues(const InputRecord& earlier, const std::string& name) const;

  /// Whether it may be that data after an edit, and so is no fresh file.
  [[nodiscard]] bool resembles(const InputRecord& earlier) const;

 private:
  const Digest& header_;
  std::uint64_t header_bytes_;
  std::string_view text_;
  std::uint64_t digest_;
  std::vector<std::uint16_t> lines_;
};

}  // namespace weir
