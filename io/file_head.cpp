#include <algorithm>
#include <filesystem>

#include <weir/io/file_head.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

// Fewer bytes than this may be the start of two different files by chance.
constexpr std::size_t least_telling_bytes = 256;

/// "log.1.csv.gz" and "log.csv.1" may have been "log.csv".
bool may_be_renamed(const std::filesystem::path& name, const std::filesystem::path& before) {
  const std::string stem = before.stem();
  const std::string now = name.filename();
  return now.starts_with(stem) && (now.size() == stem.size() || !is_digit(now[stem.size()]));
}

}  // namespace

FileHead::FileHead(const Digest& header, std::uint64_t header_bytes, std::string_view text)
    : header_{header}, header_bytes_{header_bytes}, text_{text}, digest_{digest_of(text)} {
  for (std::string_view line = take_line(text); line.ends_with('\n'); line = take_line(text))
    lines_.push_back(static_cast<std::uint16_t>(digest_of(trim(line)) | 1U));
}

LineMarks FileHead::marks() const {
  LineMarks marks{};
  const std::size_t count = std::min(marks.size(), lines_.size());
  for (std::size_t at = 0; at < count; ++at) marks.at(at) = lines_[at * lines_.size() / count];
  return marks;
}

bool FileHead::continues(const InputRecord& earlier, const std::string& name) const {
  if (earlier.is_empty()) return false;
  if (earlier.head_digest == digest_) return true;
  const std::uint16_t first_line = earlier.line_marks.front();
  if (first_line != 0 && (lines_.empty() || first_line != lines_.front())) return false;
  // It was shorter than a head then.
  const std::uint64_t taken = earlier.bytes - header_bytes_;
  return taken <= text_.size() && header_.value_after(text_.substr(0, taken)) == earlier.digest &&
         (taken >= least_telling_bytes || may_be_renamed(name, earlier.name));
}

bool FileHead::resembles(const InputRecord& earlier) const {
  std::size_t known = 0;
  std::size_t shared = 0;
  for (const std::uint16_t mark : earlier.line_marks) {
    if (mark != 0) ++known;
    if (std::ranges::count(lines_, mark) > 0) ++shared;
  }
  return 2 * shared >= known;
}

}  // namespace weir
