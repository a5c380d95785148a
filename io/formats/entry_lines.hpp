#pragma once

#include <span>

#include <weir/io/formats/format.hpp>
#include <weir/io/text/scan.hpp>

namespace weir {

/// Whether a line has more than the separators and quotes of a spreadsheet's empty row.
inline bool has_content(std::string_view line) {
  return line.find_first_not_of(",;|\" \t") != std::string_view::npos;
}

/// A text format with one entry on each line.
class EntryLines : public Format {
 public:
  void parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const override;

 protected:
  static constexpr std::size_t shortest_line = 4;

  /// Reads a line that the vectorised scan has passed over, and throws an InputError if it is bad.
  virtual void parse_line(std::span<const std::string_view> fields, Batch& batch) const = 0;

  /// Appends at most `most` entries from the plain lines at the front, and moves `text` past them.
  virtual void scan(const char*& text, const char* end, std::size_t most, Batch& batch) const;

  /// How many values follow the two ids, if the lines are simple enough to scan.
  std::optional<std::size_t> scanned_values_;
  NumberSyntax syntax_;
  char field_separator_ = ' ';
  std::string repeated_header_;  ///< Skipped where files were joined end to end.
};

bool is_comment(std::string_view trimmed_line);

/// Among names, a line that starts like "#cats" is no comment.
bool is_hashtag(std::string_view text);

}  // namespace weir
