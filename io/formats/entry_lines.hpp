#pragma once

#include <span>

#include <weir/io/formats/format.hpp>
#include <weir/io/text/scan.hpp>

namespace weir {

/// A text format with one entry on each line.
class EntryLines : public Format {
 public:
  void parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const override;

 protected:
  /// Reads a line that the vectorised scan has passed over, and throws an InputError if it is bad.
  virtual void parse_line(std::span<const std::string_view> fields, Batch& batch) const = 0;

  /// Checks entries that the scan has read. Returns how many of the first are sound.
  [[nodiscard]] virtual std::size_t screen(std::span<const Entry> entries) const {
    return entries.size();
  }

  enum class Scan : std::uint8_t { none, two_ids, two_ids_and_value };
  Scan scan_ = Scan::none;
  NumberSyntax syntax_;
  char field_separator_ = ' ';
  std::string repeated_header_;  ///< Skipped where files were joined end to end.
};

bool is_comment(std::string_view trimmed_line);

}  // namespace weir
