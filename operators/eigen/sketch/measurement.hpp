#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include <weir/engine/random.hpp>
#include <weir/operators/eigen/intake/half_entries.hpp>

namespace weir {

/// The matrix M of the sketch M A Mᴴ: `blocks` CountSketch blocks of `width` rows, computed from
/// the key and never stored.
///
/// Each two blocks share a random unit vector in place of two signs. With signs, keys whose
/// buckets form a cycle are dependent half the time, which would spoil the refit.
class Measurement {
 public:
  struct Tap {
    std::uint32_t row;
    double weight;
  };

  /// `blocks` is even. Measurements of different `family` are independent.
  Measurement(std::size_t blocks, std::size_t width, std::uint64_t family);

  /// With one of each two weights zero, which makes two blocks a plain CountSketch.
  [[nodiscard]] Measurement thinned() const {
    Measurement thin = *this;
    for (std::size_t at = 0; at < weights_.size(); ++at) {
      auto& pair = thin.weights_[at];
      const std::size_t side = at >> 2U & 1U;
      pair[side] = std::copysign(std::hypot(pair[0], pair[1]), pair[side]);
      pair[1 - side] = 0;
    }
    return thin;
  }

  [[nodiscard]] std::size_t blocks() const { return blocks_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t rows() const { return blocks_ * width_; }

  /// The random bits of a column in blocks 2 `pair` and 2 `pair` + 1.
  [[nodiscard]] std::uint64_t bits(std::uint64_t key, std::size_t pair) const {
    const std::uint64_t salt = family_ + pair;
    return salt == 0 ? key : mix(key + salt * 0x9e3779b97f4a7c15U);
  }

  [[nodiscard]] const std::array<double, 2>& weights(std::uint64_t bits) const {
    return weights_[(bits >> 32U) & 0xffU];
  }

  /// The row in a block, from the low half of the bits.
  static std::uint32_t row(std::uint32_t bits, std::uint32_t block, std::uint32_t width) {
    return block * width + (((bits >> (16 * (block % 2)) & 0xffffU) * width) >> 16U);
  }

  [[nodiscard]] std::array<Tap, 2> taps(std::uint64_t key, std::size_t pair) const {
    const std::uint64_t random = bits(key, pair);
    const auto tap = [&](std::size_t side) {
      return Tap{
          row(static_cast<std::uint32_t>(random), static_cast<std::uint32_t>(2 * pair + side),
              static_cast<std::uint32_t>(width_)),
          weights(random)[side]};
    };
    return {tap(0), tap(1)};
  }

  template <typename Visit>
  void for_each_tap(std::uint64_t key, const Visit& visit) const {
    for (std::size_t pair = 0; pair < blocks_ / 2; ++pair) {
      for (const Tap& tap : taps(key, pair)) visit(tap);
    }
  }

 private:
  std::size_t blocks_;
  std::size_t width_;
  std::uint64_t family_;
  std::array<std::array<double, 2>, 256> weights_{};
};

inline Measurement::Measurement(std::size_t blocks, std::size_t width, std::uint64_t family)
    : blocks_{blocks}, width_{width}, family_{family << 32U} {
  for (std::size_t at = 0; at < weights_.size(); ++at) {
    const double share = 0.25 + (static_cast<double>(at >> 2U) + 0.5) / 128;
    const double energy = 2 / static_cast<double>(blocks);
    weights_[at] = {std::sqrt(share * energy) * ((at & 1U) != 0 ? -1 : 1),
                    std::sqrt((1 - share) * energy) * ((at & 2U) != 0 ? -1 : 1)};
  }
}

}  // namespace weir
