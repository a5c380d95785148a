#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace weir {

/// The first values of a column, from which its shift is chosen.
class ShiftSample {
 public:
  static constexpr std::size_t rows = 31;

  void add(double value) {
    if (std::isfinite(value)) sorted_.insert(std::ranges::upper_bound(sorted_, value), value);
  }

  [[nodiscard]] std::size_t size() const { return sorted_.size(); }

  /// It is a value of the column, so whole numbers stay whole. All three are 0 without values.
  [[nodiscard]] double median() const { return sorted_.empty() ? 0 : sorted_[size() / 2]; }
  [[nodiscard]] double lowest() const { return sorted_.empty() ? 0 : sorted_.front(); }
  [[nodiscard]] double highest() const { return sorted_.empty() ? 0 : sorted_.back(); }

 private:
  std::vector<double> sorted_;
};

}  // namespace weir
