#include <array>
#include <chrono>
#include <cmath>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/dates.hpp>

namespace weir {
namespace {

class Cursor {
 public:
  struct Part {
    int value = 0;
    int digits = 0;  // 0 with a value is a month's name.
  };

  explicit Cursor(std::string_view text) : rest_{text} {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  char take(std::string_view any_of) {
    if (rest_.empty() || any_of.find(rest_.front()) == std::string_view::npos) return 0;
    const char taken = rest_.front();
    rest_.remove_prefix(1);
    return taken;
  }

  Part number(int most_digits) {
    Part part;
    for (; part.digits < most_digits && !done() && rest_[0] >= '0' && rest_[0] <= '9';
         ++part.digits) {
      part.value = 10 * part.value + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return part;
  }

  std::string word() {
    std::size_t size = 0;
    while (size < rest_.size() && (rest_[size] | 0x20) >= 'a' && (rest_[size] | 0x20) <= 'z')
      ++size;
    std::string letters = lowercase(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return letters;
  }

  Part number_or_month() {
    if (const Part part = number(4); part.digits > 0) return part;
    const std::string name = word();
    for (std::size_t at = 0; at < month_names.size() && name.size() >= 3; ++at) {
      if (month_names[at].starts_with(name)) return {.value = static_cast<int>(at) + 1};
    }
    return {};
  }

 private:
  std::string_view rest_;
};

std::optional<std::int64_t> midnight(int year, int month, int day) {
  const std::chrono::year_month_day date{std::chrono::year{year},
                                         std::chrono::month{static_cast<unsigned>(month)},
                                         std::chrono::day{static_cast<unsigned>(day)}};
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_seconds{std::chrono::sys_days{date}}.time_since_epoch().count();
}

std::optional<std::int64_t> take_date(Cursor& cursor, DateOrder order) {
  const auto first = cursor.number_or_month();
  const char mark = cursor.take("-/. ");
  const auto second = cursor.number_or_month();
  const char second_mark = cursor.take("-/., ");
  if (second_mark == ',') cursor.take(" ");
  const auto third = cursor.number(4);
  if (mark == 0 || (second_mark != mark && second_mark != ',')) return std::nullopt;

  Cursor::Part year = third;
  Cursor::Part month = second;
  Cursor::Part day = first;
  const bool spelled = first.digits == 0 || second.digits == 0;
  if (mark == ' ' && !spelled) return std::nullopt;
  if (first.digits == 4) {
    std::swap(year, day);
  } else if (first.digits == 0 || (!spelled && order == DateOrder::month_first)) {
    std::swap(month, day);
  } else if (!spelled && mark != '.' && order == DateOrder::unknown) {
    return std::nullopt;
  }
  if (year.digits != 4 || day.digits == 0 || day.digits > 2 || month.digits > 2)
    return std::nullopt;
  return midnight(year.value, month.value, day.value);
}

/// The start of 1964-01, 1964/1, 01-1964, Jan 1964 or 1964 Jan.
std::optional<std::int64_t> whole_month(std::string_view text) {
  Cursor cursor{text};
  Cursor::Part year = cursor.number_or_month();
  const char mark = cursor.take("-/ ");
  Cursor::Part month = cursor.number_or_month();
  const bool month_first = year.digits != 4;
  if (month_first) std::swap(year, month);
  if (!cursor.done() || mark == 0 || year.digits != 4 || month.digits > 2) return std::nullopt;
  const bool spelled = month.digits == 0;
  const bool ratio = month_first && month.digits == 1 && mark == '/';  // 1/2000
  if (ratio || (mark == ' ' && !spelled)) return std::nullopt;
  // Codes and ranges, such as 4711-2 and 10-5000, have the other forms too.
  const bool usual = month_first ? spelled : month.digits == 2;
  if (!usual && !is_likely_year(year.value)) return std::nullopt;
  return midnight(year.value, month.value, 1);
}

/// The first week of ISO 8601 is the one with the 4th of January.
std::optional<std::int64_t> start_of_week(int year, int week) {
  constexpr int most_weeks = 53;
  if (week < 1 || week > most_weeks) return std::nullopt;
  const std::chrono::sys_days fourth{std::chrono::year{year} / std::chrono::January / 4};
  const std::chrono::sys_days monday =
      fourth - (std::chrono::weekday{fourth} - std::chrono::Monday);
  return std::chrono::sys_seconds{monday + std::chrono::weeks{week - 1}}.time_since_epoch().count();
}

/// The start of 1964M01, 1964Q1, Q1 1964 or 1964-W01.
std::optional<std::int64_t> lettered_period(std::string_view text) {
  Cursor cursor{text};
  Cursor::Part year = cursor.number(4);
  if (year.digits > 0) cursor.take("-: ");
  const char unit = cursor.take("MmQqWw");
  const bool quarter = unit == 'Q' || unit == 'q';
  const int count = cursor.number(quarter ? 1 : 2).value;
  if (quarter && year.digits == 0) {
    cursor.take("-/ ");
    year = cursor.number(4);
  }
  if (unit == 0 || count == 0 || !cursor.done() || !is_likely_year(year.value)) return std::nullopt;
  if (unit == 'W' || unit == 'w') return start_of_week(year.value, count);
  return midnight(year.value, quarter ? 3 * count - 2 : count, 1);
}

std::optional<Instant> take_time(Cursor& cursor) {
  auto hour = cursor.number(2);
  if (hour.digits == 0 || cursor.take(":") == 0) return std::nullopt;
  const auto minute = cursor.number(2);
  const auto second = cursor.take(":") != 0 ? cursor.number(2) : Cursor::Part{.digits = 2};
  if (minute.digits != 2 || second.digits != 2 || hour.value > 24 || minute.value > 59 ||
      second.value > 60) {
    return std::nullopt;
  }
  double fraction = 0;
  if (cursor.take(".,") != 0) {
    const auto part = cursor.number(9);
    double scale = 1;
    for (int digit = 0; digit < part.digits; ++digit) scale *= 10;
    fraction = part.value / scale;
  }
  cursor.take(" ");
  const std::string suffix = cursor.word();
  if ((suffix == "am" || suffix == "pm") && hour.value <= 12) {
    hour.value = hour.value % 12 + (suffix == "pm" ? 12 : 0);
  } else if (!suffix.empty() && suffix != "z" && suffix != "utc" && suffix != "gmt") {
    return std::nullopt;
  }
  int zone_minutes = 0;
  if (const char sign = cursor.take("+-")) {
    const auto hours = cursor.number(2);
    if (hours.digits != 2) return std::nullopt;
    cursor.take(":");
    zone_minutes = (60 * hours.value + cursor.number(2).value) * (sign == '-' ? -1 : 1);
  }
  return Instant{60 * (60 * hour.value + minute.value - zone_minutes) + second.value, fraction};
}

}  // namespace

std::optional<Instant> parse_instant(std::string_view text, DateOrder order) {
  Cursor cursor{text};
  const auto day = take_date(cursor, order);
  if (!day) {
    auto start = whole_month(text);
    if (!start) start = lettered_period(text);
    return start ? std::optional{Instant{*start, 0}} : std::nullopt;
  }
  if (cursor.done()) return Instant{*day, 0};
  if (cursor.take("Tt ") == 0) return std::nullopt;
  const auto time = take_time(cursor);
  if (!time || !cursor.done()) return std::nullopt;
  return Instant{*day + time->seconds, time->fraction};
}

std::string iso_text(Instant instant) {
  constexpr double latest_seconds = 2.5e11;
  const auto seconds = static_cast<double>(instant.seconds);
  if (std::abs(seconds) >= latest_seconds)
    return fmt::format("{}", static_cast<long double>(instant.seconds) + instant.fraction);
  const std::string day = fmt::format("{:%F}", fmt::gmtime(std::time_t{instant.seconds}));
  const std::string time = time_of_day_text(instant);
  return time == "00:00:00" ? day : day + ' ' + time;
}

std::string time_of_day_text(Instant instant) {
  constexpr std::int64_t day = std::chrono::seconds{std::chrono::days{1}}.count();
  constexpr long per_second = std::nano::den;
  const std::chrono::seconds time{(instant.seconds % day + day) % day};
  const long nanoseconds = std::min(std::lround(instant.fraction * per_second), per_second - 1);
  std::string text = fmt::format("{:%T}.{:09}", time, nanoseconds);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace weir
