#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

// An enumeration that users choose from lists its words once, in a function `choices` beside it.
namespace weir {

/// The position of a word, in any letter case. Throws an OptionError that lists the choices.
std::size_t find_choice(std::string_view word, std::span<const std::string_view> words);

template <typename Enum>
std::string_view name_of(Enum value) {
  return choices(value).at(static_cast<std::size_t>(value));
}

template <typename Enum>
Enum parse_choice(std::string_view word) {
  return static_cast<Enum>(find_choice(word, choices(Enum{})));
}

template <typename... Words>
constexpr std::array<std::string_view, sizeof...(Words)> words(Words... each) {
  return {each...};
}

}  // namespace weir
