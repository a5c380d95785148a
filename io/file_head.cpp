#include <algorithm>

#include <weir/io/file_head.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

// Fewer bytes than this may be the start of two different files by chance.
constexpr std::size_t least_telling_bytes = 256;

}  // namespace

FileHead::FileHead(const Fingerprint& header, std::uint64_t header_bytes, std::string_view text,
                   std::optional<std::uint64_t> digest)
    : header_{header},
      header_bytes_{header_bytes},
      text_{text},
      digest_{digest.value_or(digest_of(text))} {
  for (std::string_view line = take_line(text); line.ends_with('\n'); line = take_line(text))
    lines_.push_back(static_cast<std::uint16_t>(digest_of(trim(line)) | 1U));
}

LineMarks FileHead::marks() const {
  LineMarks marks{};
  const std::size_t count = std::min(marks.size(), lines_.size());
  for (std::size_t at = 0; at < count; ++at) marks.at(at) = lines_[at * lines_.size() / count];
  return marks;
}

std::uint64_t FileHead::first_line() const { return digest_of(text_.substr(0, text_.find('\n'))); }

Milestones FileHead::milestones() const {
  Fingerprint own = header_.copy();
  own.add(text_);
  return own.milestones();
}

/// It spares most comparisons their hashing.
bool FileHead::starts_unlike(const InputRecord& earlier) const {
  const std::uint16_t first_line = earlier.line_marks.front();
  return first_line != 0 && (lines_.empty() || first_line != lines_.front());
}

bool FileHead::continues(const InputRecord& earlier) const {
  if (earlier.is_empty()) return false;
  if (earlier.head_digest == digest_) return true;
  if (starts_unlike(earlier) || earlier.bytes < header_bytes_) return false;
  // It was shorter than a head then, or came in live. A last line may have been mended since, so
  // it counts only where it is all there is.
  const bool only_last_line = earlier.records == 0;
  const std::uint64_t taken =
      (only_last_line ? earlier.whole_bytes() : earlier.bytes) - header_bytes_;
  if (taken <= text_.size() && earlier.shares.empty()) {
    return header_.digest().value_after(text_.substr(0, taken)) ==
           (only_last_line ? earlier.whole_digest() : earlier.digest);
  }
  return (taken <= text_.size() || text_.size() == most_bytes) &&
         share_a_start(milestones(), earlier.milestones);
}

bool FileHead::overlaps(const InputRecord& earlier) const {
  if (continues(earlier)) return true;
  if (earlier.is_empty() || starts_unlike(earlier)) return false;
  if (earlier.bytes <= header_bytes_ + text_.size()) return false;
  return share_a_start(milestones(), earlier.milestones);
}

bool FileHead::may_be_chance(const InputRecord& earlier) const {
  return text_.size() < least_telling_bytes ||
         earlier.whole_bytes() < header_bytes_ + least_telling_bytes;
}

bool FileHead::resembles(const InputRecord& earlier) const {
  if (earlier.records == 0) return false;
  std::size_t known = 0;
  std::size_t shared = 0;
  for (const std::uint16_t mark : earlier.line_marks) {
    if (mark != 0) ++known;
    if (std::ranges::count(lines_, mark) > 0) ++shared;
  }
  return 2 * shared >= known;
}

}  // namespace weir
