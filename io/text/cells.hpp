#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/engine/dates.hpp>

// The cells of a CSV file: where they end, and what they mean.
namespace weir {

/// If it is unset, the usual marks apply. An empty cell is always missing.
using MissingMarks = std::optional<std::vector<std::string>>;

struct Dialect {
  char separator = ',';  ///< A space stands for any run of blanks.
  char point = '.';
  DateOrder dates = DateOrder::unknown;
};

struct Cell {
  std::string_view text;  ///< Without surrounding blanks and quotes.
  bool escaped = false;   ///< Quotes inside are still doubled.
  bool ends_row = false;
  bool quoted = false;

  /// With single quotes, and without the apostrophe of needs_guard().
  [[nodiscard]] std::string unescaped() const;
};

/// Removes one cell and its separator or line break from `text`. Line breaks inside quotes are
/// added to `lines`. Throws an InputError if a quote is not closed properly.
Cell take_cell(std::string_view& text, char separator, std::uint64_t& lines);

/// How many bytes at the front of `text` are whole rows, by the same rules as take_cell.
std::size_t whole_rows(std::string_view text, char separator);

bool is_missing(std::string_view cell, const MissingMarks& marks = {});

/// Whether text must be written after an apostrophe, lest a spreadsheet take it for a formula or a
/// reader for a missing value. Text that looks like such a cell needs one more.
bool needs_guard(std::string_view text);

/// "Total", "Grand total:", "East Total" or "Sum".
bool is_total_label(std::string_view cell);

/// "All", "Total 2020" or "Total sales", which may also be plain data, as "Total Recall" is.
bool may_be_total_label(std::string_view cell);

/// A cell that a spreadsheet could not fill or show, such as #DIV/0!, #N/A or #####.
bool is_error_cell(std::string_view cell);

/// Whether a line starts with such a cell, and not with a comment.
bool starts_with_error_cell(std::string_view line);

/// Removes a whole number from the front of `text`, if it is spelled in the one way that lets it
/// stand for that text: without a sign or leading zeros, and short enough for a double.
inline std::optional<double> take_plain_id(std::string_view& text) {
  constexpr std::size_t most_digits = 15;
  std::int64_t value = 0;
  std::size_t digits = 0;
  for (; digits < text.size() && digits < most_digits; ++digits) {
    const auto digit = static_cast<unsigned char>(text[digits] - '0');
    if (digit > 9) break;
    value = 10 * value + digit;
  }
  if (digits == 0 || (digits > 1 && text.front() == '0')) return std::nullopt;
  text.remove_prefix(digits);
  return static_cast<double>(value);
}

/// A number, a truth value or a date, less `origin`.
std::optional<double> cell_value(std::string_view cell, const Dialect& dialect, double origin = 0);

}  // namespace weir
