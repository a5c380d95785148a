#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/io/bytes/fingerprint.hpp>
#include <weir/io/ledger.hpp>

namespace weir {

/// The first records of an input. They tell whether an earlier pass may have seen it, under any
/// name, compressed or not, and whether it was shorter or longer then.
class FileHead {
 public:
  static constexpr std::size_t most_bytes = 16384;

  /// `header` is the fingerprint of the `header_bytes` before `text`. Both must outlive this. A
  /// `digest` takes the place of that of the text.
  FileHead(const Fingerprint& header, std::uint64_t header_bytes, std::string_view text,
           std::optional<std::uint64_t> digest = {});

  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] LineMarks marks() const;

  /// A hash that all stages of a log have in common.
  [[nodiscard]] std::uint64_t first_line() const;

  /// Whether an input that starts like this holds what `earlier` has taken, as far as that shows.
  [[nodiscard]] bool continues(const InputRecord& earlier) const;

  /// The same, or whether it is a stage from before `earlier`.
  [[nodiscard]] bool overlaps(const InputRecord& earlier) const;

  /// Whether the two have so few bytes in common that they may overlap by chance.
  [[nodiscard]] bool may_be_chance(const InputRecord& earlier) const;

  /// Whether it may be that data after an edit, and so is no fresh file.
  [[nodiscard]] bool resembles(const InputRecord& earlier) const;

 private:
  [[nodiscard]] bool starts_unlike(const InputRecord& earlier) const;
  [[nodiscard]] Milestones milestones() const;

  const Fingerprint& header_;
  std::uint64_t header_bytes_;
  std::string_view text_;
  std::uint64_t digest_;
  std::vector<std::uint16_t> lines_;
};

}  // namespace weir
