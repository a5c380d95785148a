#pragma once

#include <charconv>
#include <cmath>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>

#include "arguments.hpp"

namespace weir::cli {

// The kinds of value that options take: words, counts, times and lists.

using CLI::App;

/// An option whose text goes through `convert`, which throws an OptionError.
template <typename T, typename Convert>
CLI::Option* add(App& app, const std::string& name, T& target, const std::string& type,
                 const std::string& help, const Convert& convert) {
  return app
      .add_option_function<std::string>(
          name,
          [name, &target, convert](const std::string& text) {
            try {
              target = convert(text);
            } catch (const OptionError& error) {
              throw CLI::ValidationError{name, error.what()};
            }
          },
          help)
      ->type_name(type);
}

/// `value` turns the position of the chosen word into the option's value.
template <typename T, typename Value>
void add_words(App& app, const std::string& name, T& target,
               const std::vector<std::string_view>& words, const std::string& help, Value value) {
  add(app, name, target, fmt::format("{}", fmt::join(words, "|")), help,
      [=](const std::string& text) { return value(find_choice(text, words)); });
}

template <typename Enum, typename T>
void add_choice(App& app, const std::string& name, T& target, const std::string& help) {
  const auto listed = choices(Enum{});
  add_words(app, name, target, {listed.begin(), listed.end()}, help,
            [](std::size_t at) { return static_cast<Enum>(at); });
}

/// The second word sets the option.
void add_either(App& app, const std::string& name, auto& target, std::string_view no,
                std::string_view yes, const std::string& help) {
  add_words(app, name, target, {no, yes}, help, [](std::size_t at) { return at == 1; });
}

/// "1000", "1e6" or "2^27".
inline std::uint64_t parse_count(const std::string& text) {
  const char* const end = text.data() + text.size();
  std::uint64_t count = 0;
  const bool power = text.starts_with("2^");
  const auto whole = std::from_chars(text.data() + (power ? 2 : 0), end, count);
  if (whole.ec == std::errc{} && whole.ptr == end && (!power || count < 64))
    return power ? std::uint64_t{1} << count : count;
  double real = 0;
  if (std::from_chars(text.data(), end, real).ptr == end && real >= 1 && real < 0x1p63 &&
      real == std::floor(real))
    return static_cast<std::uint64_t>(real);
  throw OptionError{quote(text) + " is not a count such as 1000, 1e6 or 2^27"};
}

template <typename T>
void add_count(App& app, const std::string& name, T& target, const std::string& help,
               std::uint64_t least = 1) {
  add(app, name, target, "N", help, [least](const std::string& text) {
    const std::uint64_t count = parse_count(text);
    if (count < least || !std::in_range<T>(count))
      throw OptionError{quote(text) + " is out of range"};
    return static_cast<T>(count);
  });
}

inline void add_duration(App& app, const std::string& name, std::optional<Seconds>& target,
                         const std::string& help) {
  add(app, name, target, "TIME", help, [](const std::string& text) {
    const std::map<std::string, double, std::less<>> units{
        {"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    double count = 0;
    const auto unit = units.find(
        std::string_view{std::from_chars(text.data(), text.data() + text.size(), count).ptr});
    if (unit == units.end() || !(count > 0 && count * unit->second < 1e9))
      throw OptionError{quote(text) + " is not a time such as 500ms, 2s, 10m or 1h"};
    return Seconds{count * unit->second};
  });
}

void add_switch(App& app, const std::string& name, auto& target, bool value,
                const std::string& help) {
  app.add_flag_callback(name, [&target, value] { target = value; }, help);
}

inline void add_list(App& app, const std::string& name, std::vector<std::string>& target,
                     const std::string& help) {
  app.add_option(name, target, help)->delimiter(',')->allow_extra_args(false)->type_name("A,B");
}

}  // namespace weir::cli
