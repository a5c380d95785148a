#include <bit>
#include <cstdlib>

#include <fmt/format.h>
#include <hwy/targets.h>

#include <weir/engine/random.hpp>
#include <weir/io/text/cells.hpp>
#include <weir/io/text/scan.hpp>
#include <weir/io/text/tokens.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

std::string random_number(Random random) {
  const double value =
      random.normal(0) * std::pow(10.0, static_cast<double>(random.bits(9) % 40) - 20);
  const auto digits = static_cast<int>(random.bits(10) % 20);
  const std::array spellings{fmt::format("{}", value), fmt::format("{:.{}e}", value, digits),
                             fmt::format("{:.{}f}", random.normal(1) * 100, digits),
                             fmt::format("{}", random.bits(11) >> (random.bits(12) % 64)),
                             fmt::format("{:.0f}.", random.normal(2) * 1000)};
  return spellings.at(random.bits(13) % spellings.size());
}

/// Runs `test` once for each instruction set that this processor has.
void on_every_target(const std::function<void()>& test) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    if (target == HWY_SCALAR) continue;
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

const std::string padding(100, '#');

}  // namespace

TEST_CASE("the vectorised scan rounds as strtod does") {
  std::string text;
  std::vector<std::uint64_t> expected;
  for (std::uint64_t at = 0; at < 60'000; ++at) {
    const std::string number = random_number(Random{at});
    expected.push_back(std::bit_cast<std::uint64_t>(std::strtod(number.c_str(), nullptr)));
    text += number + (at % 3 < 2 ? "," : (at % 2 == 0 ? "\r\n" : "\n"));
  }
  text += padding;
  on_every_target([&] {
    std::vector<double> values(expected.size());
    const char* next = text.data();
    REQUIRE(scan_fields(next, next + text.size(), {','}, 0, 3, values.data(), values.size()) ==
            values.size());
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (std::bit_cast<std::uint64_t>(values[at]) != expected[at]) FAIL(random_number(Random{at}));
    }
  });
}

TEST_CASE("the vectorised scan reads nothing that the careful parser would not") {
  on_every_target([] {
    for (std::uint64_t seed = 0; seed < 30'000; ++seed) {
      const Random random{seed};
      std::string field = random_number(random);
      field[random.bits(20) % field.size()] = "-+.eE0/:x"[random.bits(21) % 9];
      const std::string text = fmt::format("12 3 {}\n{}", field, padding);
      const char* next = text.data();
      Entry entry{};
      if (scan_entries(next, next + text.size(), {}, {1, &entry}, 1) == 0) continue;
      if (entry.row != 12 || entry.column != 3 || parse_number(field) != entry.value ||
          !std::isfinite(entry.value))
        FAIL(field);
    }
  });
}

TEST_CASE("the vectorised search for whole rows agrees with reading cell by cell") {
  on_every_target([] {
    const std::array<std::string_view, 7> cells{
        "1.5", "", "\"\"", "\"a,\nb\"", "\"\"\"\n\"", "long plain words", "5\" pipe"};
    for (std::uint64_t seed = 0; seed < 2000; ++seed) {
      const Random random{seed};
      std::string text;
      std::vector<std::size_t> row_ends{0};
      for (std::uint64_t at = 0; at < 40; ++at) {
        text += cells.at(random.bits(at) % (seed % 2 == 0 ? 6 : 7));
        text += random.bits(100 + at) % 3 == 0 ? '\n' : ',';
        if (text.back() == '\n') row_ends.push_back(text.size());
      }
      text.resize(random.bits(200) % text.size());
      const std::size_t expected = *(std::ranges::upper_bound(row_ends, text.size()) - 1);
      if (whole_rows(text, ',') != expected ||
          (seed % 2 == 0 && scan_whole_rows(text, ',') != expected))
        FAIL(text);
    }
  });
}

TEST_CASE("numbers are read as other programs write them") {
  CHECK(parse_number("+1.5") == 1.5);
  CHECK(parse_number("4.1D+01") == 41);
  CHECK(parse_number("2.5-120") == 2.5e-120);
  CHECK(parse_number("\u22122") == -2);
  CHECK(parse_number("1,234,567.5") == 1234567.5);
  CHECK(parse_number("1.234,5", ',') == 1234.5);
  CHECK(parse_number("1e-999") == 0);
  for (const char* const bad :
       {"", "-", ".", "1e", "1.5e+", "--1", "+-1", "1,23", "0x10", "1.2.3", "2024-01"}) {
    INFO(bad);
    CHECK(!parse_number(bad));
  }
  CHECK(parse_id("18446744073709551615") == UINT64_MAX);
  CHECK(parse_id("3.000000000000000000e+00") == 3U);
  for (const char* const bad : {"18446744073709551616", "-1", "1.5", "12e4"}) CHECK(!parse_id(bad));
}

TEST_CASE("dates become seconds since 1970") {
  constexpr double leap_day = 1'709'164'800;
  for (const char* const date :
       {"2024-02-29", "2024/02/29", "29.02.2024", "29 Feb 2024", "February 29, 2024", "29-FEB-2024",
        "2024-02-29T00:00Z", "2024-02-29 01:30:00+01:30", "2024-02-29 12:00 AM"}) {
    INFO(date);
    CHECK(cell_value(date, {}) == leap_day);
  }
  CHECK(cell_value("02/29/2024 1:00 PM", {.dates = DateOrder::month_first}) ==
        leap_day + 13 * 3600);
  CHECK(cell_value("2024-02-29T00:00:00.000000001", {}, leap_day) == 1e-9);
  for (const char* const bad :
       {"2023-02-29", "01/02/2024", "2024-02-29 25:00", "2024-02-29 10:00 EST"})
    CHECK(!cell_value(bad, {}));
}

TEST_CASE("a month, a quarter or a week is its first day") {
  constexpr double april = 1'711'929'600;  // A Monday in 2024.
  for (const char* const period :
       {"2024-04", "2024-4", "04-2024", "4-2024", "04/2024", "Apr 2024", "2024 Apr", "2024M04",
        "2024m4", "2024Q2", "2024-Q2", "Q2 2024", "2024-W14"}) {
    INFO(period);
    CHECK(cell_value(period, {}) == april);
  }
  for (const char* const code : {"4711-2", "10-5000", "1/2000", "2024Q5", "2024M13", "1234M01"})
    CHECK(!cell_value(code, {}));
}

}  // namespace weir::test
