#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include <fast_float/fast_float.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/text/cells.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

std::optional<double> plain_number(std::string_view text, char point) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options{fast_float::chars_format::general, point});
  // Out of range comes with the rounded value, zero or infinity, which is what callers want.
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return value;
}

// Removes the marks from "1,234,567", but only where every group has three digits.
void ungroup(std::string& text, char point) {
  const std::size_t first = text.find_first_not_of("0123456789");
  if (first == npos || first == 0 || first > 3 || text[0] == '0') return;
  using namespace std::string_view_literals;
  for (const std::string_view mark :
       {point == '.' ? ","sv : "."sv, "'"sv, " "sv, "\u00a0"sv, "\u202f"sv}) {
    std::string joined = text.substr(0, first);
    std::string_view rest = std::string_view{text}.substr(first);
    while (rest.starts_with(mark) && rest.size() >= mark.size() + 3 &&
           std::ranges::all_of(rest.substr(mark.size(), 3), is_digit)) {
      joined += rest.substr(mark.size(), 3);
      rest.remove_prefix(mark.size() + 3);
    }
    if (joined.size() > first && (rest.empty() || rest.front() == point)) {
      text = joined.append(rest);
      return;
    }
  }
}

// Fortran writes 1.5D+03, and drops the letter from an exponent of three digits: 1.5-120.
void mend_exponent(std::string& text, char point) {
  if (text.find(point) == npos) return;
  const std::size_t at = text.find_first_of("dD+-", 1);
  if (at == npos || !(is_digit(text[at - 1]) || text[at - 1] == point)) return;
  if (text[at] == 'd' || text[at] == 'D') {
    text[at] = 'e';
  } else if (text.size() - at == 4) {
    text.insert(at, 1, 'e');
  }
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto spare = [](char letter) { return is_blank(letter) || letter == '\n'; };
  while (!text.empty() && spare(text.front())) text.remove_prefix(1);
  while (!text.empty() && spare(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  const std::string_view line = text.substr(0, end == npos ? npos : end + 1);
  text.remove_prefix(line.size());
  return line;
}

std::string_view take_word(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  std::size_t size = 0;
  while (size < text.size() && !is_blank(text[size])) ++size;
  const std::string_view word = text.substr(0, size);
  text.remove_prefix(size);
  return word;
}

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != npos && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

void split_fields(std::string_view line, char separator, std::vector<std::string_view>& fields,
                  Batch* keeper) {
  fields.clear();
  while (true) {
    while (!line.empty() && is_blank(line.front()) &&
           (separator == ' ' || line.front() != separator)) {
      line.remove_prefix(1);
    }
    if (line.empty()) break;
    const std::size_t closing = line.front() == '"' ? closing_quote(line, 0) : npos;
    std::size_t end = closing == npos ? 0 : closing;
    while (end < line.size() && line[end] != separator && (separator != ' ' || line[end] != '\t')) {
      ++end;
    }
    std::string_view field = trim(line.substr(0, end));
    if (closing != npos && field.ends_with('"')) {
      field = trim(field.substr(1, field.size() - 2));
      if (keeper != nullptr && field.find('"') != npos)
        field = keeper->keep_name(Cell{.text = field, .escaped = true}.unescaped());
    }
    fields.push_back(field);
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

std::optional<double> parse_number(std::string_view text, char point) {
  if (const auto value = plain_number(text, point)) return value;
  constexpr std::string_view typeset_minus = "\u2212";
  const bool typeset = text.starts_with(typeset_minus);
  const bool negative = typeset || text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(typeset ? typeset_minus.size() : 1);
  if (text.empty() || text.front() == '-') return std::nullopt;
  std::string mended{text};
  ungroup(mended, point);
  mend_exponent(mended, point);
  const auto value = plain_number(mended, point);
  return value && negative ? std::optional{-*value} : value;
}

double require_number(std::string_view text, char point) {
  const auto value = parse_number(text, point);
  if (!value) throw InputError{quote(text) + " is not a number"};
  if (!std::isfinite(*value)) throw InputError{quote(text) + " is not a finite number"};
  return *value;
}

double require_point_number(std::string_view text) {
  if (text.find(',') != npos)
    throw InputError{quote(text) + " has a comma, and this format takes only a decimal point"};
  return require_number(text);
}

std::optional<std::uint64_t> parse_id(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  std::uint64_t id = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (status != std::errc{}) return std::nullopt;
  if (end == text.data() + text.size()) return id;
  // "12e4" is more likely a name than a number, so an exponent needs its sign.
  if (*end != '.' && text.find("e+") == npos && text.find("E+") == npos) return std::nullopt;
  const auto value = plain_number(text, '.');
  if (!value || *value >= 0x1p53 || *value != std::floor(*value)) return std::nullopt;
  return static_cast<std::uint64_t>(*value);
}

}  // namespace weir
