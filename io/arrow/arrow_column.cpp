#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/dates.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/arrow/arrow_column.hpp>
#include <weir/io/text/cells.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr double seconds_per_day = 86400;
constexpr double most_decimal_digits = 76;

__extension__ using Integer128 = __int128;

/// A string of up to 12 bytes lies in its view, after the length. A longer one is in a buffer.
struct TextView {
  std::int32_t length;
  std::int32_t prefix;
  std::int32_t buffer;
  std::int32_t offset;
};
constexpr std::int32_t longest_inline_text = 12;

std::optional<NumberType> number_type(std::string_view format) {
  static const std::map<std::string_view, NumberType> types{
      {"c", {'i', 1}}, {"C", {'u', 1}}, {"s", {'i', 2}}, {"S", {'u', 2}},
      {"i", {'i', 4}}, {"I", {'u', 4}}, {"l", {'i', 8}}, {"L", {'u', 8}},
      {"e", {'f', 2}}, {"f", {'f', 4}}, {"g", {'f', 8}}};
  const auto found = types.find(format);
  return found == types.end() ? std::nullopt : std::optional{found->second};
}

bool bit_at(const void* bits, std::size_t index) {
  return (static_cast<const std::uint8_t*>(bits)[index / 8] >> index % 8 & 1U) != 0;
}

bool has_nulls(const ArrowArray& array) {
  return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

template <typename T>
T stored_at(const char* bytes) {
  T value = 0;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

std::int64_t integer_at(const char* bytes, const NumberType& type) {
  if (type.bytes == sizeof(std::int64_t)) return stored_at<std::int64_t>(bytes);
  if (type.bytes == sizeof(std::int32_t)) {
    return type.kind == 'u' ? std::int64_t{stored_at<std::uint32_t>(bytes)}
                            : std::int64_t{stored_at<std::int32_t>(bytes)};
  }
  return static_cast<std::int64_t>(type.load_offset(bytes, 0));
}

Integer128 long_integer_at(const char* bytes) { return stored_at<Integer128>(bytes); }

/// The digits of an integer in two's complement, of up to 256 bits, times 10^-scale.
std::string decimal_text(std::string_view bytes, int scale) {
  constexpr std::uint32_t base = 1'000'000'000;
  std::array<std::uint32_t, 8> room{};
  const std::span words = std::span{room}.first(bytes.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  const bool negative = static_cast<std::int32_t>(words.back()) < 0;
  if (negative) {
    bool carry = true;
    for (std::uint32_t& word : words) {
      word = ~word + (carry ? 1 : 0);
      carry &= word == 0;
    }
  }
  std::string text;
  while (std::ranges::any_of(words, std::identity{})) {
    std::uint64_t rest = 0;
    for (std::uint32_t& word : words | std::views::reverse) {
      rest = rest << 32U | word;
      word = static_cast<std::uint32_t>(rest / base);
      rest %= base;
    }
    text.insert(0, fmt::format("{:09}", rest));
  }
  text.erase(0, text.find_first_not_of('0'));
  if (scale < 0 && !text.empty()) text.append(static_cast<std::size_t>(-scale), '0');
  const auto decimals = static_cast<std::size_t>(std::max(scale, 0));
  text = fmt::format("{:0>{}}", text, decimals + 1);
  if (decimals > 0) text.insert(text.size() - decimals, 1, '.');
  return negative ? '-' + text : text;
}

}  // namespace

ArrowColumn::ArrowColumn(const ArrowSchema& field)
    : name{field.name != nullptr ? field.name : ""},
      format{field.dictionary != nullptr ? field.dictionary->format : field.format},
      ordered{(field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0} {
  if (field.dictionary != nullptr) {
    index_type_ = number_type(field.format);
    categorical = true;
  }
  if (const auto type = number_type(format)) {
    form_ = Form::number;
    type_ = *type;
  } else if (format == "n") {
    form_ = Form::nulls;
  } else if (format == "b") {
    form_ = Form::boolean;
  } else if (format == "u" || format == "U") {
    form_ = Form::text;
    type_ = {'i', format == "u" ? 4U : 8U};
  } else if (format == "vu") {
    form_ = Form::text_views;
    type_.bytes = sizeof(TextView);
  } else if (format.starts_with("d:")) {
    describe_decimal();
  } else if (format == "_pli128") {  // Polars' own name for Int128.
    form_ = Form::decimal;
    type_ = {'i', sizeof(Integer128)};
  } else if (format.starts_with('t') && format.size() >= 3) {
    describe_time();
  }
}

void ArrowColumn::require_readable() const {
  if (is_readable()) return;
  if (!type_name.empty()) {
    throw InputError{fmt::format(
        "column {} has the {}type {}, which weir cannot use; leave it out with `features`",
        quote(name), format.starts_with('+') ? "nested " : "", quote(type_name))};
  }
  throw InputError{fmt::format(
      "column {} is neither numbers, text nor times, or mixes them; leave it out with `features`",
      quote(name))};
}

void ArrowColumn::set_extension(std::string_view extension) {
  // Its values count periods of a length that only pandas knows.
  if (extension == "pandas.period") form_ = Form::other;
}

// After the t: a date, a time of day, a timestamp or a duration, and then its unit.
void ArrowColumn::describe_time() {
  const std::map<char, double> per_second{
      {'D', 1 / seconds_per_day}, {'s', 1}, {'m', 1e3}, {'u', 1e6}, {'n', 1e9}};
  const char kind = format[1];
  const char unit = format[2];
  if (std::string_view{"dtsD"}.find(kind) == npos || !per_second.contains(unit)) return;
  const bool is_short = unit == 'D' || (kind == 't' && (unit == 's' || unit == 'm'));
  form_ = Form::time;
  type_ = {'i', is_short ? 4U : 8U};
  units_ = per_second.at(unit);
}

// "d:precision,scale", and the width in bits if that is not 128.
void ArrowColumn::describe_decimal() {
  std::vector<std::string_view> fields;
  split_fields(format, ',', fields);
  const std::uint64_t bits = fields.size() > 2 ? parse_id(fields[2]).value_or(0) : 128;
  if (fields.size() < 2 || (bits != 32 && bits != 64 && bits != 128 && bits != 256)) return;
  const double scale = parse_number(fields[1]).value_or(0);
  if (std::abs(scale) > most_decimal_digits) return;
  scale_ = static_cast<int>(scale);
  form_ = Form::decimal;
  type_ = {'i', bits / 8};
  units_ = std::pow(10.0, scale);
}

std::optional<ArrowColumn::Value> ArrowColumn::at(const ArrowArray& column, std::size_t row) const {
  const auto value_in = [](const ArrowArray& array, std::size_t position) {
    const std::size_t index = static_cast<std::size_t>(array.offset) + position;
    return has_nulls(array) && !bit_at(array.buffers[0], index)
               ? std::nullopt
               : std::optional{Value{&array, index}};
  };
  if (form_ == Form::nulls) return std::nullopt;
  const std::optional<Value> own = value_in(column, row);
  if (!own || !index_type_) return own;
  const std::int64_t code = integer_at(
      static_cast<const char*>(column.buffers[1]) + own->index * index_type_->bytes, *index_type_);
  if (code < 0 || code >= column.dictionary->length)
    throw InputError{"a code of the column " + name + " is outside its dictionary"};
  return value_in(*column.dictionary, static_cast<std::size_t>(code));
}

const char* ArrowColumn::bytes_of(Value value) const {
  return static_cast<const char*>(value.array->buffers[1]) + value.index * type_.bytes;
}

double ArrowColumn::number(Value value, double origin) const {
  if (form_ == Form::boolean) return bit_at(value.array->buffers[1], value.index) ? 1 : 0;
  const char* const bytes = bytes_of(value);
  if (form_ == Form::number) return type_.load_offset(bytes, origin);
  if (form_ == Form::decimal && (origin != 0 || type_.bytes > sizeof(Integer128)))
    return cell_value(spelled(value), {.point = '.'}, origin).value_or(0);
  if (type_.bytes == sizeof(Integer128))
    return static_cast<double>(static_cast<long double>(long_integer_at(bytes)) / units_);
  const std::int64_t count = integer_at(bytes, type_);
  if (units_ < 1 && form_ == Form::time) return static_cast<double>(count) * seconds_per_day;
  if (origin == 0) return static_cast<double>(count) / units_;
  // Whole seconds come off first, so that nanoseconds survive.
  const auto units = static_cast<std::int64_t>(units_);
  const std::int64_t seconds = count / units;
  return (static_cast<double>(seconds) - origin) + static_cast<double>(count % units) / units_;
}

void ArrowColumn::load(const ArrowArray& column, std::size_t first, std::size_t count,
                       double origin, double* out, std::size_t stride) const {
  if (form_ == Form::number && origin == 0 && !index_type_ && count > 0) {
    const std::size_t start = static_cast<std::size_t>(column.offset) + first;
    type_.load_spaced(bytes_of({&column, start}), count, out, stride);
    if (has_nulls(column)) {
      for (std::size_t row = 0; row < count; ++row) {
        if (!bit_at(column.buffers[0], start + row))
          out[row * stride] = std::numeric_limits<double>::quiet_NaN();
      }
    }
    return;
  }
  for (std::size_t row = 0; row < count; ++row) {
    const std::optional<Value> value = at(column, first + row);
    out[row * stride] = value ? number(*value, origin) : std::numeric_limits<double>::quiet_NaN();
  }
}

const char* ArrowColumn::doubles(const ArrowArray& column, std::size_t first) const {
  if (form_ != Form::number || !type_.is_double() || index_type_ || has_nulls(column))
    return nullptr;
  return bytes_of({&column, static_cast<std::size_t>(column.offset) + first});
}

double ArrowColumn::origin_for(const ArrowArray& column) const {
  if (form_ == Form::time ? units_ <= 1 : !has_long_digits()) return 0;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (std::int64_t row = 0; row < column.length; ++row) {
    const std::optional<Value> value = at(column, static_cast<std::size_t>(row));
    if (!value) continue;
    const double size = number(*value);
    if (form_ != Form::time && std::abs(size) * units_ < 0x1p53) return 0;
    lowest = std::min(lowest, size);
    highest = std::max(highest, size);
  }
  return weir::origin_for(lowest, highest);
}

std::string_view ArrowColumn::text(Value value) const {
  const char* const bytes = bytes_of(value);
  const void* const* const buffers = value.array->buffers;
  if (form_ == Form::text) {
    const char* const data = static_cast<const char*>(buffers[2]);
    return trim({data + integer_at(bytes, type_), data + integer_at(bytes + type_.bytes, type_)});
  }
  TextView view{};
  std::memcpy(&view, bytes, sizeof(view));
  const char* const start = view.length <= longest_inline_text
                                ? bytes + sizeof(view.length)
                                : static_cast<const char*>(buffers[2 + view.buffer]) + view.offset;
  return trim({start, static_cast<std::size_t>(view.length)});
}

std::string ArrowColumn::spelled_time(Value value) const {
  const std::int64_t count = integer_at(bytes_of(value), type_);
  if (units_ < 1) return iso_text({count * static_cast<std::int64_t>(seconds_per_day), 0});
  if (format.starts_with("tD")) return fmt::format("{}", static_cast<long double>(count) / units_);
  const auto units = static_cast<std::int64_t>(units_);
  const std::int64_t rest = (count % units + units) % units;
  const Instant instant{count / units - (count % units < 0 ? 1 : 0),
                        static_cast<double>(rest) / units_};
  return is_instant() ? iso_text(instant) : time_of_day_text(instant);
}

std::string ArrowColumn::spelled(Value value) const {
  if (is_text()) return std::string{text(value)};
  if (form_ == Form::boolean) return number(value) != 0 ? "True" : "False";
  if (form_ == Form::time) return spelled_time(value);
  if (form_ == Form::decimal) return decimal_text(identity(value), scale_);
  if (type_.is_double()) return fmt::format("{}", number(value));
  if (type_.kind == 'f') return fmt::format("{}", static_cast<float>(number(value)));
  const std::int64_t integer = integer_at(bytes_of(value), type_);
  return type_.kind == 'u' ? std::to_string(static_cast<std::uint64_t>(integer))
                           : std::to_string(integer);
}

std::string_view ArrowColumn::identity(Value value) const {
  if (is_text()) return text(value);
  if (form_ == Form::boolean) return number(value) != 0 ? "1" : "0";
  return {bytes_of(value), type_.bytes};
}

std::optional<std::uint64_t> ArrowColumn::id(Value value) const {
  if (form_ == Form::number && type_.kind != 'f') {
    const std::int64_t integer = integer_at(bytes_of(value), type_);
    return integer >= 0 || type_.kind == 'u' ? std::optional{static_cast<std::uint64_t>(integer)}
                                             : std::nullopt;
  }
  if (type_.bytes == sizeof(Integer128) && units_ == 1) {
    const Integer128 integer = long_integer_at(bytes_of(value));
    const auto low = static_cast<std::uint64_t>(integer);
    return low == integer ? std::optional{low} : std::nullopt;
  }
  const double real = number(value);
  return real >= 0 && real < 0x1p53 && real == std::floor(real)
             ? std::optional{static_cast<std::uint64_t>(real)}
             : std::nullopt;
}

bool ArrowColumn::load_ids(const ArrowArray& column, std::size_t first, std::span<Entry> entries,
                           std::uint64_t Entry::* end) const {
  if (!is_integer() || index_type_ || has_nulls(column)) return false;
  const NumberType type = type_;  // The compiler cannot know that the entries are not this.
  const char* const bytes = bytes_of({&column, static_cast<std::size_t>(column.offset) + first});
  std::int64_t lowest = 0;
  for (std::size_t row = 0; row < entries.size(); ++row) {
    const std::int64_t integer = integer_at(bytes + row * type.bytes, type);
    lowest = std::min(lowest, integer);
    entries[row].*end = static_cast<std::uint64_t>(integer);
  }
  return lowest >= 0 || type.kind == 'u';
}

}  // namespace weir
