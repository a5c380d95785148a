#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/engine/choices.hpp>

namespace weir {

/// How to read 01/02/2024.
enum class DateOrder : std::uint8_t { unknown, day_first, month_first };
constexpr auto choices(DateOrder /*tag*/) { return words("auto", "dmy", "mdy"); }

inline constexpr auto month_names =
    words("january", "february", "march", "april", "may", "june", "july", "august", "september",
          "october", "november", "december");

/// Where a number could be a year or something else, it is a year only in this range.
constexpr bool is_likely_year(std::int64_t number) { return number >= 1800 && number < 2200; }

/// Seconds since 1970 in UTC, in two parts so that nanoseconds are not rounded away.
struct Instant {
  std::int64_t seconds;
  double fraction;
};

/// A date with an optional time and zone: ISO 8601, 2024/01/31, 31.01.2024, 31 Jan 2024,
/// Jan 31, 2024, and 31/01/2024 or 01/31/2024 if `order` says which. A month, a quarter or a
/// week, such as 2024-01, Jan 2024, 2024Q1 or 2024-W01, stands for its first day.
std::optional<Instant> parse_instant(std::string_view text, DateOrder order);

/// 2024-01-31 at midnight, or else 2024-01-31 12:00:00.25. Past the year 9892 it is the seconds.
std::string iso_text(Instant instant);

/// 12:00:00, or 12:00:00.25.
std::string time_of_day_text(Instant instant);

}  // namespace weir
