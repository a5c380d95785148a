#include <set>

#include <weir/io/formats/csv_header.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

[[noreturn]] void ambiguous_header() {
  throw InputError{"the first row could be a header or data; use `header=true` or `header=false`"};
}

bool is_date_cell(std::string_view cell) {
  return parse_instant(cell, DateOrder::day_first) || parse_instant(cell, DateOrder::month_first);
}

bool is_whole_cell(std::string_view cell) {
  constexpr std::size_t most_digits = 9;
  return !cell.empty() && cell.size() <= most_digits && std::ranges::all_of(cell, is_digit);
}

std::int64_t whole_value(std::string_view cell) {
  return static_cast<std::int64_t>(parse_id(cell).value_or(0));
}

bool is_year_cell(std::string_view cell) {
  return is_whole_cell(cell) && is_likely_year(whole_value(cell));
}

/// The places of a row's values, if they are whole numbers that all rise or all fall.
std::vector<std::size_t> series_in(const SampleRow& row) {
  std::vector<std::size_t> places;
  std::set<bool> rising;
  for (std::size_t at = 0; at < row.cells.size(); ++at) {
    const std::string_view cell = row.cells[at].text;
    if (!may_be_value(cell)) continue;
    if (!is_whole_cell(cell)) return {};
    if (!places.empty()) {
      const std::int64_t step = whole_value(cell) - whole_value(row.cells[places.back()].text);
      rising.insert(step > 0);
      if (step == 0 || rising.size() > 1) return {};
    }
    places.push_back(at);
  }
  return places;
}

/// Whether years name the columns. Throws if they may, or if another series, as of wavelengths,
/// may.
bool starts_with_years(std::span<const SampleRow> rows, std::size_t width,
                       const MissingMarks& marks) {
  // With fewer rows, or a shorter series, the first row stands out by chance.
  constexpr std::size_t telling_rows = 5;
  constexpr std::size_t telling_series = 4;
  const std::vector<std::size_t> places = series_in(rows.front());
  if (places.size() < 2 || rows.size() < 2) return false;
  std::vector<std::string_view> tops;
  std::vector<std::string_view> below;
  for (const std::size_t place : places) {
    tops.push_back(rows.front().cells[place].text);
    std::ranges::copy(column_cells(rows.subspan(1), width, place, marks),
                      std::back_inserter(below));
  }
  if (below.empty()) return false;
  if (!std::ranges::all_of(tops, is_year_cell)) {
    if (rows.size() >= telling_rows && tops.size() >= telling_series &&
        std::ranges::none_of(below, is_whole_cell))
      ambiguous_header();
    return false;
  }
  const bool successive =
      std::abs(whole_value(tops.back()) - whole_value(tops.front())) + 1 == std::ssize(tops);
  const bool years_below = std::ranges::any_of(below, is_year_cell);
  if (!years_below && (successive || tops.size() >= telling_series)) return true;
  const bool stands_out =
      !years_below || (successive && tops.size() > 2 && series_in(rows[1]) != places);
  if (stands_out && rows.size() >= telling_rows) ambiguous_header();
  return false;
}

}  // namespace

bool is_word(const Cell& cell) {
  return !cell.text.empty() && !is_missing(cell.text) && !is_error_cell(cell.text) &&
         !may_be_value(cell.text);
}

std::size_t count_titles(std::span<const SampleRow> rows, std::size_t width) {
  std::size_t count = 0;
  for (; count + 1 < rows.size(); ++count) {
    const SampleRow& row = rows[count];
    const auto next_full = std::ranges::find_if(
        rows.subspan(count + 1),
        [&](const SampleRow& later) { return later.cells.size() == width && later.filled() > 1; });
    const bool header_follows =
        next_full != rows.end() &&
        std::ranges::count_if(next_full->cells, is_word) * 2 > std::ssize(next_full->cells);
    const bool lone_words = width > 1 && row.filled() == 1 && is_word(row.cells.front());
    const bool sparse = row.cells.size() != width || 2 * row.filled() <= width;
    if (!lone_words && !(sparse && header_follows && is_word(row.cells.front()))) break;
  }
  return count;
}

bool detect_header(std::span<const SampleRow> rows, std::size_t width, const MissingMarks& marks) {
  const std::vector<Cell>& first = rows.front().cells;
  if (first.size() != width) return std::ranges::any_of(first, is_word);
  bool numbered = width > 1 && rows.size() > 1;  // pandas calls unnamed columns 0, 1, 2, ...
  bool stray_level = false;
  const std::size_t unnamed = first.front().text.empty() ? 1 : 0;
  for (std::size_t column = unnamed; column < width; ++column) {
    const auto below = column_cells(rows.subspan(1), width, column, marks);
    const std::string_view top = first[column].text;
    if (is_word(first[column]) && !is_missing(top, marks) && !below.empty()) {
      if (!mostly_text(below)) return true;
      const std::set<std::string_view> levels{below.begin(), below.end()};
      stray_level |= !levels.contains(top) && below.size() >= 20 * levels.size();
    }
    // Months or quarters name columns of numbers.
    if (is_date_cell(top) && std::ranges::none_of(below, is_date_cell) &&
        std::ranges::any_of(below, may_be_value))
      return true;
    numbered &= top == std::to_string(column - unnamed) &&
                (unnamed == 1 || std::ranges::none_of(below, [](auto cell) {
                   return std::ranges::all_of(cell, is_digit);
                 }));
  }
  const bool only_words =
      std::ranges::any_of(first, is_word) && std::ranges::none_of(first, may_be_value, &Cell::text);
  if (only_words || (numbered && (width >= 4 || unnamed == 1))) return true;
  if (starts_with_years(rows, width, marks)) return true;
  if (stray_level || (numbered && rows.size() > 4)) ambiguous_header();
  return false;
}

}  // namespace weir
