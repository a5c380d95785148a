#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// The careful parsers, for every spelling that the vectorised ones pass over.
namespace weir {

struct Batch;

inline constexpr std::size_t npos = std::string_view::npos;
inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

/// Without blanks and line breaks at either end.
std::string_view trim(std::string_view text);

/// Removes the first line from `text` and returns it, with its line break.
std::string_view take_line(std::string_view& text);

/// Removes the first run of non-blank characters from `text` and returns it.
std::string_view take_word(std::string_view& text);

/// Where the quote at `opening` is closed, or npos. Quotes in between are doubled.
std::size_t closing_quote(std::string_view text, std::size_t opening);

/// Splits a trimmed line at `separator`, or at runs of blanks if that is a space. Fields lose
/// their surrounding blanks and quotes, and empty ones at the end are dropped. Doubled quotes
/// become single if there is a batch to keep such fields.
void split_fields(std::string_view line, char separator, std::vector<std::string_view>& fields,
                  Batch* keeper = nullptr);

/// A decimal number, also with a plus sign, a Fortran exponent, or digits in groups of three.
/// Infinity and NaN come back as such.
std::optional<double> parse_number(std::string_view text, char point = '.');

/// A finite number, or an InputError that says what is wrong with it.
double require_number(std::string_view text, char point = '.');

/// The same for a format that knows only the decimal point, where "1,250" must not pass for 1250.
double require_point_number(std::string_view text);

/// An unsigned 64-bit integer, also if a program wrote it as "3.0" or "3e+00".
std::optional<std::uint64_t> parse_id(std::string_view text);

}  // namespace weir
