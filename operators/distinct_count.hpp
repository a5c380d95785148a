#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include <weir/engine/random.hpp>

namespace weir {

/// Estimates the number of distinct hashes: HyperLogLog (Flajolet, Fusy, Gandouet and Meunier).
class DistinctCount {
 public:
  static constexpr unsigned index_bits = 10;
  static constexpr std::size_t size = std::size_t{1} << index_bits;
  static constexpr double relative_error = 1.04 / (1U << index_bits / 2);

  /// As if it had seen that many hashes, which no other count has seen.
  static DistinctCount of_unknown(double count, Random random) {
    DistinctCount made;
    for (std::size_t at = 0; at < size; ++at) {
      // The largest of n geometric draws is at most r with chance exp(-n 2⁻ʳ).
      const double rank = std::ceil(std::log2(count / size / -std::log(random.uniform(at))));
      made.ranks_.at(at) = static_cast<std::uint8_t>(std::clamp(rank, 0.0, 64.0));
    }
    return made;
  }

  void add(std::uint64_t hash) {
    const auto rank = static_cast<std::uint8_t>(std::countl_zero(hash << index_bits) + 1);
    std::uint8_t& held = ranks_[hash >> (64 - index_bits)];
    if (rank > held) held = rank;
  }

  [[nodiscard]] double estimate() const {
    constexpr double alpha = 0.7213 / (1 + 1.079 / size);
    double sum = 0;
    for (const std::uint8_t rank : ranks_) sum += std::ldexp(1, -rank);
    const double count = alpha * size * size / sum;
    // While many registers are empty, their share is the better guide.
    const auto empty = static_cast<double>(std::ranges::count(ranks_, 0));
    return count <= 2.5 * size && empty > 0 ? size * std::log(size / empty) : count;
  }

  [[nodiscard]] const std::array<std::uint8_t, size>& ranks() const { return ranks_; }

  /// `ranks` are those of another count.
  void merge(std::span<const std::uint8_t> ranks) {
    std::ranges::transform(ranks_, ranks, ranks_.begin(), std::ranges::max);
  }

 private:
  std::array<std::uint8_t, size> ranks_{};
};

}  // namespace weir
