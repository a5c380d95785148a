#include <algorithm>
#include <array>
#include <charconv>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/text/cells.hpp>
#include <weir/io/text/scan.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::size_t shortest_date = 6;  // 1964Q1
// Fewer are the start of a comment.
constexpr std::size_t shortest_overflow_mark = 3;

bool pads(char letter, char separator) {
  return is_blank(letter) && (letter != separator || separator == ' ');
}

bool separates(char letter, char separator) {
  return letter == separator || (separator == ' ' && letter == '\t');
}

void skip_padding(std::string_view& text, char separator) {
  while (!text.empty() && pads(text.front(), separator)) text.remove_prefix(1);
}

// Elsewhere, as in 5" pipe, a quote is a character like any other.
bool opens_cell(std::string_view text, std::size_t quote, char separator) {
  while (quote > 0 && !separates(text[quote - 1], separator) && is_blank(text[quote - 1])) --quote;
  return quote == 0 || text[quote - 1] == '\n' || separates(text[quote - 1], separator);
}

bool spelled(std::string_view cell, std::string_view lower) {
  return std::ranges::equal(
      cell, lower, [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; });
}

// The whole part is subtracted as an integer, before any rounding.
std::optional<double> offset_decimal(std::string_view cell, char point, double origin) {
  std::int64_t whole = 0;
  const char* const end = cell.data() + cell.size();
  const auto [rest, status] = std::from_chars(cell.data(), end, whole);
  if (status != std::errc{} || whole >> 62 != whole >> 63) return std::nullopt;
  const auto offset = static_cast<double>(whole - static_cast<std::int64_t>(origin));
  if (rest == end) return offset;
  if (*rest != point || !std::all_of(rest + 1, end, is_digit)) return std::nullopt;
  const double fraction = parse_number({rest, end}, point).value_or(0);
  return cell.front() == '-' ? offset - fraction : offset + fraction;
}

}  // namespace

std::string Cell::unescaped() const {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    plain += text[at];
    if (escaped && text[at] == '"') ++at;
  }
  if (quoted && plain.starts_with('\'') && needs_guard(plain)) plain.erase(0, 1);
  return plain;
}

bool needs_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  return !text.empty() &&
         (is_missing(text) || (text.find_first_of("=+-@\t\r") == 0 && !parse_number(text)));
}

bool is_total_label(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  if (cell.empty() || std::string_view{"lLsSmM"}.find(cell.back()) == npos) return false;
  constexpr auto labels = words("total", "totals", "grand total", "subtotal", "sub-total", "sum");
  return cell.ends_with(" Total") ||
         std::ranges::any_of(labels, [&](std::string_view label) { return spelled(cell, label); });
}

bool may_be_total_label(std::string_view cell) {
  if (cell.empty() || std::string_view{"AOTtSsGg"}.find(cell.front()) == npos) return false;
  constexpr auto starts = words("total", "totals", "grand total", "subtotal", "sum of");
  return cell == "All" || cell == "Overall" ||
         std::ranges::any_of(starts, [&](std::string_view start) {
           return cell.size() > start.size() && spelled(cell.substr(0, start.size()), start) &&
                  std::string_view{" (:"}.find(cell[start.size()]) != npos;
         });
}

Cell take_cell(std::string_view& text, char separator, std::uint64_t& lines) {
  skip_padding(text, separator);
  Cell cell;
  cell.quoted = text.starts_with('"');
  if (cell.quoted) {
    const std::size_t closing = closing_quote(text, 0);
    if (closing == npos) throw InputError{"a quote is never closed"};
    cell.text = text.substr(1, closing - 1);
    cell.escaped = cell.text.find('"') != npos;
    for (auto at = cell.text.find('\n'); at != npos; at = cell.text.find('\n', at + 1)) ++lines;
    text.remove_prefix(closing + 1);
  }
  std::size_t end = 0;
  while (end < text.size() && text[end] != '\n' && !separates(text[end], separator)) ++end;
  if (!cell.quoted) {
    cell.text = text.substr(0, end);
  } else if (!trim(text.substr(0, end)).empty()) {
    throw InputError{quote(text.substr(0, end)) +
                     " follows a closing quote; a quote inside quotes must be doubled"};
  }
  cell.text = trim(cell.text);
  text.remove_prefix(end);
  if (separator == ' ') skip_padding(text, separator);
  cell.ends_row = text.empty() || text.front() == '\n';
  if (!text.empty() && (cell.ends_row || separator != ' ')) text.remove_prefix(1);
  return cell;
}

std::size_t whole_rows(std::string_view text, char separator) {
  if (text.find('"') == npos) return text.rfind('\n') + 1;
  if (const auto scanned = scan_whole_rows(text, separator)) return *scanned;
  std::size_t whole = 0;
  for (std::size_t from = 0;;) {
    std::size_t opening = text.find('"', from);
    while (opening != npos && !opens_cell(text, opening, separator))
      opening = text.find('"', opening + 1);
    const std::size_t last_break = text.substr(from, opening - from).rfind('\n');
    if (last_break != npos) whole = from + last_break + 1;
    const std::size_t closing = opening == npos ? npos : closing_quote(text, opening);
    if (closing == npos) return whole;
    from = closing + 1;
  }
}

bool is_error_cell(std::string_view cell) {
  if (!cell.starts_with('#')) return false;
  if (cell.find_first_not_of('#') == npos) return cell.size() >= shortest_overflow_mark;
  // Each language has words of its own, all in capitals.
  const bool capitals =
      std::ranges::none_of(cell, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  return cell == "#N/A" ||
         (cell.size() >= 4 && capitals && (cell.ends_with('!') || cell.ends_with('?')));
}

bool starts_with_error_cell(std::string_view line) {
  const std::string_view cell = line.substr(0, line.find_first_of(",;|\t "));
  if (!is_error_cell(trim(cell))) return false;
  if (!cell.ends_with('#')) return true;
  // Rules and headings of comments start with several # too.
  const std::string_view rest = line.substr(cell.size());
  return !rest.starts_with(' ') && std::ranges::any_of(rest, is_digit);
}

bool is_missing(std::string_view cell, const MissingMarks& marks) {
  if (marks) return cell.empty() || std::ranges::count(*marks, cell) > 0;
  constexpr std::array<std::string_view, 9> usual{"",     "na", "n/a",  "nan", "-nan",
                                                  "null", "?",  "#n/a", "<na>"};
  const auto matches = [&](std::string_view mark) { return spelled(cell, mark); };
  return cell.size() <= 4 && (cell == "NaT" || std::ranges::any_of(usual, matches));
}

std::optional<double> cell_value(std::string_view cell, const Dialect& dialect, double origin) {
  if (origin != 0) {
    if (const auto exact = offset_decimal(cell, dialect.point, origin)) return exact;
  }
  if (const auto instant =
          cell.size() >= shortest_date ? parse_instant(cell, dialect.dates) : std::nullopt) {
    return (static_cast<double>(instant->seconds) - origin) + instant->fraction;
  }
  if (spelled(cell, "true")) return 1 - origin;
  if (spelled(cell, "false")) return 0 - origin;
  const auto number = parse_number(cell, dialect.point);
  return number ? std::optional{*number - origin} : std::nullopt;
}

}  // namespace weir
