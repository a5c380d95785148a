#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/engine/choices.hpp>
#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>

namespace weir {

std::size_t find_choice(std::string_view word, std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, lowercase(word));
  if (found == words.end())
    throw OptionError{fmt::format("{} is not one of {}", quote(word), fmt::join(words, ", "))};
  return static_cast<std::size_t>(found - words.begin());
}

}  // namespace weir
