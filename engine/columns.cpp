#include <algorithm>
#include <charconv>
#include <numeric>

#include <fmt/format.h>
#include <utf8proc.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>

namespace weir {
namespace {

constexpr std::size_t longest_quote = 60;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::size_t nearest_name(std::span<const std::string_view> names, std::string_view name) {
  const std::string wanted = lowercase(name.substr(0, longest_quote));
  std::vector<std::size_t> distances;
  for (const std::string_view known : names)
    distances.push_back(edit_distance(lowercase(known.substr(0, longest_quote)), wanted));
  return static_cast<std::size_t>(std::ranges::min_element(distances) - distances.begin());
}

std::size_t find_column(std::span<const Column> columns, std::string_view name) {
  const auto exact = std::ranges::find(columns, name, &Column::name);
  if (exact != columns.end()) return static_cast<std::size_t>(exact - columns.begin());

  const std::string wanted = lowercase(name);
  const auto is_alike = [&](const Column& column) { return lowercase(column.name) == wanted; };
  if (std::ranges::count_if(columns, is_alike) == 1)
    return static_cast<std::size_t>(std::ranges::find_if(columns, is_alike) - columns.begin());
  if (columns.empty()) throw InputError{"there is no column " + quote(name)};
  std::vector<std::string_view> names;
  for (const Column& column : columns) names.emplace_back(column.name);
  throw InputError{fmt::format("there is no column {}; the nearest is {}", quote(name),
                               quote(names[nearest_name(names, name)]))};
}

std::string numbered_column(std::size_t position) { return fmt::format("x{}", position + 1); }

std::vector<Column> numbered_columns(std::size_t count) {
  std::vector<Column> columns(count);
  for (std::size_t at = 0; at < count; ++at) columns[at].name = numbered_column(at);
  return columns;
}

std::uint64_t feature_id(std::string_view name) {
  std::uint64_t id = 0;
  const auto [end, status] = std::from_chars(name.data(), name.data() + name.size(), id);
  if (status == std::errc{} && end == name.data() + name.size()) return id;
  throw InputError{"there is no column " + quote(name) +
                   "; the features of sparse rows go by their index"};
}

ColumnFinder::ColumnFinder(std::span<const Column> columns) : columns_{columns} {
  for (std::size_t at = 0; at < columns.size(); ++at) places_.emplace(columns[at].name, at);
}

std::size_t ColumnFinder::find(std::string_view name) const {
  const auto exact = places_.find(name);
  return exact != places_.end() ? exact->second : find_column(columns_, name);
}

std::size_t ColumnFinder::find(std::string_view name, bool categorical) const {
  const std::size_t at = find(name);
  if (columns_[at].categorical == categorical) return at;
  throw InputError{fmt::format(
      "column {} ({}) must be {}", at + 1, quote(name),
      categorical ? "text, as it was before; name it in `categorical`" : "numeric, but is text")};
}

std::string composed(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
    return std::string{text};
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                 std::ssize(text), &mapped, UTF8PROC_COMPOSE);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner{mapped, std::free};
  return size < 0 ? std::string{text} : std::string{mapped, mapped + size};
}

std::string lowercase(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string quote(std::string_view text) {
  std::string shown{text.substr(0, longest_quote)};
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 127; }, '?');
  // Backquotes mark the name of an option.
  std::ranges::replace(shown, '`', '\'');
  return fmt::format("'{}{}'", shown, text.size() > longest_quote ? "..." : "");
}

}  // namespace weir
