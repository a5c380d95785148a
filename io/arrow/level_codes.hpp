#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weir {

/// Numbers the different values of one batch from 0. A column of ids has nearly as many as rows,
/// so there is no allocation for each.
class LevelCodes {
 public:
  explicit LevelCodes(std::size_t most_values);

  /// A new value gets the count of those before it. Its bytes must outlive this.
  std::size_t number(std::string_view value);

 private:
  std::vector<std::uint32_t> slots_;  // A number plus one, or 0. At most half are taken.
  std::vector<std::string_view> values_;
};

}  // namespace weir
