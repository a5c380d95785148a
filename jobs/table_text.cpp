#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/jobs/table_text.hpp>

namespace weir {
namespace {

std::size_t characters(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; }));
}

}  // namespace

std::string aligned(const Cells& rows, std::string_view align) {
  std::vector<std::size_t> widths(align.size());
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at)
      widths[at] = std::max(widths[at], characters(row[at]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string padding(widths[at] - characters(row[at]), ' ');
      line +=
          (align[at] == 'r' ? padding + printable(row[at]) : printable(row[at]) + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string shown{text};
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 127; }, '?');
  return shown;
}

std::string grouped(std::uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", grouped(count / 1000), count % 1000);
}

std::string rows_read(std::uint64_t rows, std::uint64_t dropped) {
  return grouped(rows) + " rows" +
         (dropped > 0
              ? fmt::format(" ({} dropped for a missing value or no weight)", grouped(dropped))
              : "");
}

std::string figure(double value, int digits) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}g}", value, digits);
}

}  // namespace weir
