#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include <weir/engine/number_type.hpp>
#include <weir/engine/widest.hpp>

namespace weir {
namespace {

static_assert(std::endian::native == std::endian::little, "weir's binary formats assume it");

struct Half {
  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) {
      size = fraction == 0 ? std::numeric_limits<double>::infinity()
                           : std::numeric_limits<double>::quiet_NaN();
    }
    return (bits >> 15) != 0 ? -size : size;
  }
  std::uint16_t bits;
};

template <typename T>
T fetch(const char* from, bool swapped) {
  std::array<char, sizeof(T)> bytes{};
  std::memcpy(bytes.data(), from, sizeof(T));
  if (swapped) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

/// Calls `action` with a value of the C++ type, and returns whether there is one.
template <typename Action>
bool with_type(const NumberType& type, const Action& action) {
  const auto among = [&](auto... samples) {
    return ((sizeof(samples) == type.bytes && (action(samples), true)) || ...);
  };
  if (type.kind == 'f') return among(Half{}, float{}, double{});
  if (type.kind == 'i') return among(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  if (type.kind == 'u')
    return among(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
  return type.kind == 'b' && among(std::uint8_t{});
}

}  // namespace

bool NumberType::supported() const {
  return with_type(*this, [](auto) {});
}

double NumberType::rounding() const {
  if (kind != 'f' || bytes == sizeof(double)) return 0;
  return bytes == sizeof(float) ? 0x1p-23 : 0x1p-10;
}

void NumberType::load(const char* from, std::span<double> to) const {
  with_type(*this, [&]<typename T>(T) {
    const auto convert = [&](auto reversed) {
      for (std::size_t at = 0; at < to.size(); ++at)
        to[at] = static_cast<double>(fetch<T>(from + at * sizeof(T), reversed));
    };
    if (swapped) {
      convert(std::true_type{});
    } else {
      convert(std::false_type{});
    }
  });
}

void NumberType::load_spaced(const char* from, std::size_t count, double* to,
                             std::size_t stride) const {
  with_type(*this, [&]<typename T>(T) {
    for (std::size_t at = 0; at < count; ++at)
      to[at * stride] = static_cast<double>(fetch<T>(from + at * sizeof(T), swapped));
  });
}

double NumberType::load_offset(const char* from, double origin) const {
  double value = 0;
  load(from, {&value, 1});
  if (kind == 'f' || bytes != sizeof(std::int64_t) || std::abs(value) >= 0x1p62)
    return value - origin;
  return static_cast<double>(fetch<std::int64_t>(from, swapped) -
                             static_cast<std::int64_t>(origin));
}

bool all_finite(std::span<const double> values) {
  // Adding one to an exponent of all ones carries into the sign. Unlike a test, that vectorises.
  std::uint64_t carries = 0;
  run_widest([&] {
    std::uint64_t found = 0;
    for (const double value : values)
      found |= (std::bit_cast<std::uint64_t>(value) & 0x7ff0000000000000U) + 0x0010000000000000U;
    carries = found;
  });
  return carries >> 63U == 0;
}

double origin_for(double lowest, double highest) {
  const double size = std::abs(lowest);
  return size >= 0x1p29 && size < 0x1p62 && highest - lowest <= size / 2 ? std::floor(lowest) : 0;
}

}  // namespace weir
