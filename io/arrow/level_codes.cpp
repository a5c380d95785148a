#include <bit>

#include <weir/io/arrow/level_codes.hpp>
#include <weir/io/bytes/digest.hpp>

namespace weir {

LevelCodes::LevelCodes(std::size_t most_values) : slots_(std::bit_ceil(2 * most_values + 1)) {
  values_.reserve(most_values);
}

std::size_t LevelCodes::number(std::string_view value) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = digest_of(value) & mask;
  while (slots_[slot] != 0 && values_[slots_[slot] - 1] != value) slot = (slot + 1) & mask;
  if (slots_[slot] == 0) {
    values_.push_back(value);
    slots_[slot] = static_cast<std::uint32_t>(values_.size());
  }
  return slots_[slot] - 1;
}

}  // namespace weir
