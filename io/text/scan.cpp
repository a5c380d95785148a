#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include <fast_float/fast_float.h>

#include <weir/io/text/scan.hpp>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/io/text/scan.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#ifndef WEIR_SCAN_TABLES
#define WEIR_SCAN_TABLES
namespace weir {
namespace {

constexpr std::size_t lanes = 16;
using Shuffle = std::array<std::uint8_t, lanes>;

// [length][point]: moves the digits of a field to the right end, closing the gap at its point.
alignas(lanes) constexpr auto shuffles = [] {
  std::array<std::array<Shuffle, lanes + 1>, lanes + 1> table{};
  for (std::size_t length = 0; length <= lanes; ++length) {
    for (std::size_t point = 0; point <= length; ++point) {
      Shuffle& shuffle = table[length][point];
      shuffle.fill(0x80);
      std::size_t to = lanes;
      for (std::size_t from = length; from-- > 0;) {
        if (from != point) shuffle[--to] = static_cast<std::uint8_t>(from);
      }
    }
  }
  return table;
}();

// Indexed by the characters from the point to the end, so both "1" and "1." divide by one.
constexpr auto divisors = [] {
  std::array<double, 24> table{1, 1};
  for (std::size_t at = 2; at < table.size(); ++at) table[at] = 10 * table[at - 1];
  return table;
}();

HWY_NOINLINE bool any_decimal(const char* text, std::size_t length, char point, double& value) {
  const auto [end, status] = fast_float::from_chars_advanced(
      text, text + length, value,
      fast_float::parse_options{fast_float::chars_format::general, point});
  return status == std::errc{} && end == text + length && std::isfinite(value);
}

}  // namespace
}  // namespace weir
#endif

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

std::size_t entries(const char*&, const char*, NumberSyntax, EntryFields, std::size_t) { return 0; }
std::size_t fields(const char*&, const char*, NumberSyntax, std::size_t, std::size_t, double*,
                   std::size_t) {
  return 0;
}
std::optional<std::size_t> rows_end(std::string_view, char) { return std::nullopt; }

#else

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::Full128<std::uint8_t>;
using Vector = hn::Vec<Bytes>;

HWY_INLINE Vector load(const char* text) {
  return hn::LoadU(Bytes{}, reinterpret_cast<const std::uint8_t*>(text));
}

HWY_INLINE Vector all(char byte) { return hn::Set(Bytes{}, static_cast<std::uint8_t>(byte)); }

HWY_INLINE std::uint64_t bits(hn::Mask<Bytes> mask) {
  // Reading back exactly the two bytes that were written keeps them in a register.
  std::array<std::uint16_t, 4> words;
  hn::StoreMaskBits(Bytes{}, mask, reinterpret_cast<std::uint8_t*>(words.data()));
  return words[0];
}

// One bit for each byte that could end a field.
HWY_INLINE std::uint64_t stops(const char* text, Vector separator) {
  const Vector bytes = load(text);
  const auto control = hn::Eq(hn::Min(bytes, all('\r')), bytes);
  return bits(hn::Or(hn::Eq(bytes, separator), control));
}

HWY_INLINE std::uint64_t non_digits(Vector digits, std::size_t length) {
  return ~bits(hn::Eq(hn::Min(digits, all(9)), digits)) & ((std::uint64_t{1} << length) - 1);
}

// Joins neighbours into 2, 4, 8 and at last 16 digits.
HWY_INLINE std::uint64_t join(Vector digits, std::size_t length, std::size_t point) {
  const hn::Full128<std::uint16_t> pairs;
  const hn::Full128<std::uint32_t> quads;
  const hn::Full128<std::uint64_t> halves;
  const Vector aligned =
      hn::TableLookupBytesOr0(digits, hn::Load(Bytes{}, shuffles[length][point].data()));
  const auto two = hn::ShiftRight<8>(hn::Mul(hn::BitCast(pairs, aligned), hn::Set(pairs, 2561)));
  const auto four = hn::ShiftRight<16>(hn::Mul(hn::BitCast(quads, two), hn::Set(quads, 6553601)));
  const auto eight = hn::Add(hn::MulEven(four, hn::Set(quads, 10000)),
                             hn::ShiftRight<32>(hn::BitCast(halves, four)));
  return hn::GetLane(eight) * 100'000'000 + hn::GetLane(hn::Shuffle01(eight));
}

HWY_INLINE bool integer(const char* text, std::size_t length, std::uint64_t& value) {
  if (HWY_UNLIKELY(length - 1 >= lanes)) return false;
  const Vector digits = hn::Sub(load(text), all('0'));
  value = join(digits, length, length);
  return non_digits(digits, length) == 0;
}

// The digits of up to 16 characters, and how many of the characters are a point or follow it.
HWY_INLINE bool digits_of(const char* text, std::size_t length, char point_sign,
                          std::uint64_t& digits, std::size_t& tail) {
  const Vector bytes = load(text);
  const Vector values = hn::Sub(bytes, all('0'));
  const std::uint64_t end = std::uint64_t{1} << length;
  const auto point =
      static_cast<std::size_t>(std::countr_zero(bits(hn::Eq(bytes, all(point_sign))) | end));
  const std::uint64_t point_bit = (std::uint64_t{1} << point) & (end - 1);
  digits = join(values, length, point);
  tail = length - point;
  return non_digits(values, length) == point_bit && point_bit != end - 1;
}

HWY_INLINE double with_sign(std::uint64_t magnitude_bits, std::size_t negative) {
  return std::bit_cast<double>(magnitude_bits | negative << 63U);
}

// Up to 19 digits and a short exponent, as programs print doubles. fast_float does the rounding.
HWY_NOINLINE bool long_decimal(const char* text, std::size_t length, char point_sign,
                               double& value) {
  const std::size_t negative = *text == '-' ? 1 : 0;
  const char* const first = text + negative;
  std::size_t size = length - negative;
  std::int64_t exponent = 0;
  const auto is_e = [&](std::size_t back) { return (first[size - back] | 0x20) == 'e'; };
  if (length >= 6 && (is_e(4) || is_e(3) || is_e(2))) {
    const std::size_t suffix = is_e(4) ? 4 : (is_e(3) ? 3 : 2);
    const char sign = first[size - suffix + 1];
    const std::size_t places = suffix - (sign == '-' || sign == '+' ? 2 : 1);
    std::uint64_t power = 0;
    if (places > 2 || !integer(first + size - places, places, power))
      return any_decimal(text, length, point_sign, value);
    exponent = sign == '-' ? -static_cast<std::int64_t>(power) : static_cast<std::int64_t>(power);
    size -= suffix;
  }
  const std::size_t last = size > lanes ? 8 : 0;
  std::uint64_t digits = 0;
  std::uint64_t last_digits = 0;
  std::size_t tail = 0;
  if (size - last - 1 >= lanes || !digits_of(first, size - last, point_sign, digits, tail) ||
      (last > 0 &&
       (digits >= 100'000'000'000 || !integer(first + size - last, last, last_digits)))) {
    return any_decimal(text, length, point_sign, value);
  }
  if (last > 0) digits = digits * 100'000'000 + last_digits;
  if (tail > 0) exponent -= static_cast<std::int64_t>(tail - 1 + last);
  const auto rounded =
      fast_float::compute_float<fast_float::binary_format<double>>(exponent, digits);
  if (rounded.power2 < 0) return any_decimal(text, length, point_sign, value);
  value = with_sign(rounded.mantissa | static_cast<std::uint64_t>(rounded.power2) << 52U, negative);
  return true;
}

// Fifteen digits and a power of ten are both exact doubles, so their quotient is rounded once.
HWY_INLINE bool short_decimal(const char* text, std::size_t whole_length, char point_sign,
                              double& value) {
  const std::size_t negative = *text == '-' ? 1 : 0;
  const std::size_t length = whole_length - negative;
  std::uint64_t digits = 0;
  std::size_t tail = 0;
  if (HWY_LIKELY(length - 1 < lanes &&
                 digits_of(text + negative, length, point_sign, digits, tail))) {
    value = with_sign(std::bit_cast<std::uint64_t>(
                          static_cast<double>(static_cast<std::int64_t>(digits)) / divisors[tail]),
                      negative);
    return true;
  }
  return false;
}

HWY_INLINE bool decimal(const char* text, std::size_t length, char point_sign, double& value) {
  return HWY_LIKELY(short_decimal(text, length, point_sign, value)) ||
         long_decimal(text, length, point_sign, value);
}

// A cell may also be a number in quotes, or one of the commonest marks for a missing value.
HWY_INLINE bool other_cell(const char* text, std::size_t length, NumberSyntax syntax, bool first,
                           double& value) {
  if (length > 2 && text[0] == '"' && text[length - 1] == '"')
    return decimal(text + 1, length - 2, syntax.point, value);
  if (length > 2) return long_decimal(text, length, syntax.point, value);
  value = std::numeric_limits<double>::quiet_NaN();
  // A row that starts with an empty cell may be empty as a whole, and blanks come in runs.
  return length == 0 ? !first && syntax.separator != ' ' : std::string_view{text, length} == "NA";
}

// The length of the line break at `text`, or 0.
HWY_INLINE std::size_t line_break(const char* text) {
  if (HWY_LIKELY(*text == '\n')) return 1;
  return text[0] == '\r' && text[1] == '\n' ? 2 : 0;
}

HWY_INLINE std::size_t next_stop(std::uint64_t& mask) {
  const auto at = static_cast<std::size_t>(std::countr_zero(mask));
  mask &= mask - 1;
  return at;
}

template <std::size_t Values>
std::size_t lines_with(const char*& text, const char* end, NumberSyntax syntax, EntryFields out,
                       std::size_t most) {
  constexpr bool weighted = Values > 0;
  const Vector separator = all(syntax.separator);
  const char* line = text;
  std::size_t count = 0;
  for (; count < most && end - line >= 128; ++count) {
    std::uint64_t mask = stops(line, separator) | stops(line + 16, separator) << 16U |
                         stops(line + 32, separator) << 32U;
    if (HWY_UNLIKELY(std::popcount(mask) < 3)) mask |= stops(line + 48, separator) << 48U;
    const std::size_t first = next_stop(mask);
    const std::size_t second = next_stop(mask);
    const std::size_t last = weighted ? next_stop(mask) : second;
    std::size_t ending = Values < 2 ? line_break(line + last) : 1;
    Entry& entry = out.entries[count];
    entry.value = 1;
    if (last == 64 || ending == 0 || line[first] != syntax.separator ||
        !integer(line, first, entry.row) ||
        !integer(line + first + 1, second - first - 1, entry.column)) {
      break;
    }
    if (weighted && (line[second] != syntax.separator ||
                     !decimal(line + second + 1, last - second - 1, syntax.point, entry.value))) {
      break;
    }
    if constexpr (Values == 2) {
      const char* const rest = line + last + 1;
      mask = stops(rest, separator) | stops(rest + 16, separator) << 16U;
      const std::size_t length = next_stop(mask);
      if (line[last] != syntax.separator || length == 64 || line_break(rest + length) == 0 ||
          !decimal(rest, length, syntax.point, out.imaginary[count]))
        break;
      ending += length + line_break(rest + length);
    }
    line += last + ending;
  }
  text = line;
  return count;
}

std::size_t entries(const char*& text, const char* end, NumberSyntax syntax, EntryFields out,
                    std::size_t most) {
  return std::array{lines_with<0>, lines_with<1>, lines_with<2>}.at(out.values)(text, end, syntax,
                                                                                out, most);
}

std::size_t fields(const char*& text, const char* end, NumberSyntax syntax, std::size_t column,
                   std::size_t width, double* out, std::size_t most) {
  const Vector separator = all(syntax.separator);
  const char* field = text;
  std::size_t count = 0;
  for (; count < most && end - field >= 96; ++count) {
    std::uint64_t mask = stops(field, separator) | stops(field + 16, separator) << 16U;
    const std::size_t length = next_stop(mask);
    if (length == 64 || !(HWY_LIKELY(short_decimal(field, length, syntax.point, out[count])) ||
                          other_cell(field, length, syntax, column == 0, out[count])))
      break;
    std::size_t ending = 1;
    if (++column == width) {
      column = 0;
      ending = line_break(field + length);
      if (ending == 0) break;
    } else if (field[length] != syntax.separator) {
      break;
    }
    field += length + ending;
  }
  text = field;
  return count;
}

HWY_INLINE std::uint64_t matches(const char* block, char byte) {
  std::uint64_t mask = 0;
  for (std::size_t at = 0; at < 64; at += lanes)
    mask |= bits(hn::Eq(load(block + at), all(byte))) << at;
  return mask;
}

std::optional<std::size_t> rows_end(std::string_view text, char separator) {
  std::size_t whole = 0;
  std::uint64_t quoted = 0;
  std::uint64_t after_mark = 1;
  std::array<char, 64> padded{};
  for (std::size_t at = 0; at < text.size(); at += 64) {
    const char* block = text.data() + at;
    if (text.size() - at < 64) {
      text.copy(padded.data(), 64, at);
      block = padded.data();
    }
    const std::uint64_t quotes = matches(block, '"');
    const std::uint64_t breaks = matches(block, '\n');
    const std::uint64_t marks = quotes | breaks | matches(block, separator);
    // The parity of the quotes up to each byte.
    std::uint64_t inside = quotes ^ quoted;
    for (unsigned shift = 1; shift < 64; shift *= 2) inside ^= inside << shift;
    if ((quotes & inside & ~(marks << 1U | after_mark)) != 0) return std::nullopt;
    if ((breaks & ~inside) != 0)
      whole = at + static_cast<std::size_t>(std::bit_width(breaks & ~inside));
    quoted = inside >> 63U;
    after_mark = marks >> 63U;
  }
  return whole;
}

#endif

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(entries);
HWY_EXPORT(fields);
HWY_EXPORT(rows_end);

std::optional<std::size_t> scan_whole_rows(std::string_view text, char separator) {
  return HWY_DYNAMIC_DISPATCH(rows_end)(text, separator);
}

std::size_t scan_entries(const char*& text, const char* end, NumberSyntax syntax, EntryFields out,
                         std::size_t most) {
  return HWY_DYNAMIC_DISPATCH(entries)(text, end, syntax, out, most);
}

std::size_t scan_fields(const char*& text, const char* end, NumberSyntax syntax, std::size_t column,
                        std::size_t width, double* out, std::size_t most) {
  return HWY_DYNAMIC_DISPATCH(fields)(text, end, syntax, column, width, out, most);
}

}  // namespace weir
#endif
