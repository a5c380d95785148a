#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

// Random numbers are a pure function of seed and position. Saved states depend on these
// functions bit for bit, so changing one means a new state format.
namespace weir {

inline constexpr std::uint64_t default_seed = 1;

/// The SplitMix64 finaliser, a bijection.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

constexpr std::uint64_t unmix(std::uint64_t x) {
  x = (x ^ (x >> 31U) ^ (x >> 62U)) * 0x319642b2d24d8ec3U;
  x = (x ^ (x >> 27U) ^ (x >> 54U)) * 0x96de1b173f119089U;
  return x ^ (x >> 30U) ^ (x >> 60U);
}

/// Maps 32 random bits onto [0, count).
constexpr std::uint32_t scale_bits(std::uint64_t bits, std::uint64_t count) {
  return static_cast<std::uint32_t>(((bits & 0xffffffffU) * count) >> 32U);
}

/// An endless table of random numbers, read by position.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed) : base_{mix(seed + step)} {}

  [[nodiscard]] constexpr std::uint64_t bits(std::uint64_t at) const {
    return mix(base_ + at * step);
  }

  /// An independent table.
  [[nodiscard]] constexpr Random branch(std::uint64_t at) const { return Random{bits(at)}; }

  /// Uniform on (0, 1).
  [[nodiscard]] constexpr double uniform(std::uint64_t at) const {
    return (static_cast<double>(bits(at) >> 12U) + 0.5) * 0x1p-52;
  }

  [[nodiscard]] constexpr double sign(std::uint64_t at) const {
    return (bits(at) & 1U) != 0 ? -1 : 1;
  }

  /// Standard normal, by Box and Muller.
  [[nodiscard]] double normal(std::uint64_t at) const {
    return std::sqrt(-2 * std::log(uniform(2 * at))) *
           std::cos(2 * std::numbers::pi * uniform(2 * at + 1));
  }

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15U;
  std::uint64_t base_;
};

}  // namespace weir
