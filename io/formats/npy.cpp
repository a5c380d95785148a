#include <algorithm>
#include <cstring>
#include <map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/binary_array.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longest_header = 64_KiB;

[[noreturn]] void bad_header(std::string_view cause) {
  throw InputError{fmt::format("its .npy header {}", cause)};
}

std::string read_header(Window& window) {
  if (!window.require(12) || !window.text().starts_with(magic)) bad_header("is missing");
  const char version = window.text()[magic.size()];
  if (version < 1 || version > 3) bad_header("has an unknown version");
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, window.text().data() + 8, length_bytes);
  const std::size_t start = 8 + length_bytes;
  if (length > longest_header || !window.require(start + length))
    bad_header("is cut short or too long");
  std::string header{window.text().substr(start, length)};
  window.skip(start + length);
  std::erase_if(header, [](char letter) { return is_blank(letter) || letter == '\n'; });
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// What follows `'key':` in the header's Python dictionary.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::string pattern = fmt::format("'{}':", key);
  const std::size_t at = header.find(pattern);
  if (at == std::string_view::npos) bad_header(fmt::format("has no {}", key));
  return header.substr(at + pattern.size());
}

/// NumPy also takes a type's letter or its name for its kind and size.
std::string_view kind_and_size(std::string_view type) {
  static const std::map<std::string_view, std::string_view> others{
      {"?", "b1"},       {"b", "i1"},       {"B", "u1"},         {"h", "i2"},
      {"H", "u2"},       {"i", "i4"},       {"I", "u4"},         {"q", "i8"},
      {"Q", "u8"},       {"e", "f2"},       {"f", "f4"},         {"d", "f8"},
      {"F", "c8"},       {"D", "c16"},      {"bool", "b1"},      {"int8", "i1"},
      {"int16", "i2"},   {"int32", "i4"},   {"int64", "i8"},     {"uint8", "u1"},
      {"uint16", "u2"},  {"uint32", "u4"},  {"uint64", "u8"},    {"float16", "f2"},
      {"float32", "f4"}, {"float64", "f8"}, {"complex64", "c8"}, {"complex128", "c16"}};
  const auto found = others.find(type);
  return found == others.end() ? type : found->second;
}

void read_type(std::string_view text, ArrayShape& shape) {
  const std::size_t end = text.find('\'', 1);
  if (!text.starts_with('\'') || end == npos)
    bad_header("describes records; save a plain array of numbers");
  const std::string_view code = text.substr(1, end - 1);
  const std::string_view type = kind_and_size(code.substr(code.find_first_of("<>=|") == 0 ? 1 : 0));
  if (type.empty()) bad_header("has no type");
  shape.complex = type.front() == 'c';
  shape.type = {.kind = shape.complex ? 'f' : type.front(),
                .bytes = parse_id(type.substr(1)).value_or(0) / (shape.complex ? 2 : 1),
                .swapped = code.starts_with('>')};
  if (!shape.type.supported()) bad_header("has the unsupported type " + quote(code));
}

void read_shape(std::string_view text, ArrayShape& shape) {
  if (!text.starts_with('(')) bad_header("has a damaged shape");
  std::vector<std::string_view> sizes;
  split_fields(text.substr(1, text.find(')') - 1), ',', sizes);
  if (sizes.empty() || sizes.size() > 2) {
    bad_header(fmt::format("has {} dimensions where a matrix has two", sizes.size()));
  }
  const auto size = [](std::string_view digits) {
    if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2 wrote that.
    const auto value = parse_id(digits);
    if (!value) bad_header("has a damaged shape");
    return *value;
  };
  shape.rows = size(sizes[0]);
  shape.width = sizes.size() == 2 ? size(sizes[1]) : 1;
  if (shape.rows == 0 || shape.width == 0) throw InputError{"the array is empty"};
  if (shape.rows > (std::uint64_t{1} << 56U) / shape.width)
    bad_header("declares more than 2^56 values");
}

}  // namespace

std::unique_ptr<Format> open_npy(Opening& opening) {
  const std::string header = read_header(opening.window);
  ArrayShape shape{};
  read_type(after_key(header, "descr"), shape);
  read_shape(after_key(header, "shape"), shape);
  const std::string_view order = after_key(header, "fortran_order");
  bool by_column = order.starts_with("True");
  if (!by_column && !order.starts_with("False")) bad_header("has a damaged fortran_order");
  if (opening.demand.records == Records::entries ||
      (opening.demand.records == Records::natural && shape.complex)) {
    if (by_column) std::swap(shape.rows, shape.width);
    return array_entries(shape, by_column);
  }
  if (shape.complex) throw InputError{"a table of rows must be real"};
  if (opening.options.transpose) {
    std::swap(shape.rows, shape.width);
    by_column = !by_column;
  }
  if (by_column) turn_columns_into_rows(opening, shape);
  return array_rows(opening, shape);
}

}  // namespace weir
