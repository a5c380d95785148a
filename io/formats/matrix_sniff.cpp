#include <algorithm>

#include <weir/io/formats/edge_roles.hpp>
#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/formats/matrix_sniff.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

using SniffedRow = std::vector<std::string_view>;

constexpr std::size_t most_sniffed_lines = 200;
// Two ids, a value and a time.
constexpr std::size_t widest_list = 4;
constexpr std::uint64_t earliest_timestamp = 630'000'000;

/// Split at the first separator that the last line has.
std::vector<SniffedRow> split_sample(Opening& opening) {
  std::vector<std::string_view> lines;
  for (std::string_view rest = opening.window.sample(2);
       !rest.empty() && lines.size() < most_sniffed_lines;) {
    const std::string_view line = trim(take_line(rest));
    if (has_content(line) && !is_comment(line)) lines.push_back(line);
  }
  std::vector<SniffedRow> rows;
  if (lines.empty()) return rows;
  char separator = ' ';
  for (const char candidate : {',', '|', ';', '\t'}) {
    if (lines.back().find(candidate) != npos) separator = candidate;
  }
  for (const std::string_view line : lines)
    split_fields(line, opening.options.separator.value_or(separator), rows.emplace_back());
  const std::size_t width = rows.back().size();
  std::erase_if(rows, [&](const SniffedRow& row) { return row.size() != width; });
  return rows;
}

bool is_numeric(std::string_view field) { return parse_number(field) || parse_number(field, ','); }

}  // namespace

bool lists_entries(std::span<const std::string_view> header, std::size_t width,
                   bool begins_with_ids, bool ends_in_timestamps) {
  const bool names_ends = ends_by_name(header).has_value();
  if (names_ends && begins_with_ids) return true;
  if (!names_ends && (!begins_with_ids || width < 2 || width > widest_list)) return false;
  if (header.empty() && (width < widest_list || ends_in_timestamps)) return true;
  throw InputError{
      "it could be a table, or a list of rows, columns and values; use `format=csv` or "
      "`format=edges`"};
}

bool lists_entries(Opening& opening) {
  const std::vector<SniffedRow> all = split_sample(opening);
  if (all.empty() || all.front().empty()) return true;
  const SniffedRow& top = all.front();
  const bool has_header = opening.options.header.value_or(
      ends_by_name(top) ||
      (all.size() > 1 && !is_numeric(top.back()) && is_numeric(all.back().back())));
  const auto rows = std::span{all}.subspan(has_header ? 1 : 0);
  const auto ends = has_header ? ends_by_name(top) : std::nullopt;
  const auto [first, second] = ends.value_or(std::pair<std::size_t, std::size_t>{0, 1});
  // A title such as "11.22" among names, or a stray -1 below a header of ends, makes no table.
  const auto holds_ids = [&](std::size_t column) {
    std::size_t names = 0;
    std::size_t ids = 0;
    for (const SniffedRow& row : rows) {
      names += is_numeric(row[column]) ? 0 : 1;
      ids += parse_id(row[column]) ? 1 : 0;
    }
    return names + ids == rows.size() || 2 * (ends ? names + ids : names) > rows.size();
  };
  const auto has_time = [](const SniffedRow& row) {
    return parse_id(row.back()) >= earliest_timestamp;
  };
  return lists_entries(has_header ? top : SniffedRow{}, top.size(),
                       top.size() > 1 && holds_ids(first) && holds_ids(second),
                       std::ranges::all_of(rows, has_time));
}

}  // namespace weir
