#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/engine/random.hpp>
#include <weir/operators/rows/group_keys.hpp>

namespace weir {
namespace {

constexpr double no_key = std::numeric_limits<double>::quiet_NaN();

/// Without the highest bit of its exponent, a double is finite and less than 2 in size.
double hashed_key(std::uint64_t hash) {
  return std::bit_cast<double>(hash & ~(std::uint64_t{1} << 62U)) + 0.0;
}

std::uint64_t hash_of_text(std::string_view text) {
  std::uint64_t hash = mix(text.size() + 1);
  for (std::size_t at = 0; at < text.size(); at += sizeof(hash)) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min(sizeof(word), text.size() - at));
    hash = mix(hash + word) ^ std::rotl(hash, 23);
  }
  return mix(hash);
}

bool is_whole_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && (text.front() != '0' || text.size() == 1) &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// pandas writes the whole numbers of a column that has gaps with ".0".
std::string_view without_zero_fraction(std::string_view text) {
  const std::size_t last = text.find_last_not_of('0');
  const bool has_one = last != std::string_view::npos && text[last] == '.' &&
                       last + 1 < text.size() && is_whole_number(text.substr(0, last));
  return has_one ? text.substr(0, last) : text;
}

/// If the text begins as 2020-01-31 does.
std::optional<Instant> iso_instant(std::string_view text) {
  constexpr std::string_view form = "2020-01-31";
  if (text.size() < form.size() || text[form.find('-')] != '-' || text[form.rfind('-')] != '-')
    return std::nullopt;
  return parse_instant(text, DateOrder::unknown);
}

/// Writers pad the fraction of 12:00:00.25 with different numbers of zeros.
std::string_view without_padded_time(std::string_view text) {
  constexpr std::string_view form = "12:00:00.";
  if (text.size() <= form.size() || text[form.find(':')] != ':' || text[form.rfind(':')] != ':' ||
      text[form.find('.')] != '.')
    return text;
  text = text.substr(0, text.find_last_not_of('0') + 1);
  return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

std::string name_of_instant(double value, double origin) {
  if (!(std::abs(value + origin) < longest_exact_id)) return fmt::format("{}", value + origin);
  const double whole = std::floor(value);
  return iso_text({static_cast<std::int64_t>(whole + origin), value - whole});
}

}  // namespace

std::optional<double> truth_in(std::string_view text) {
  if (text == "TRUE" || text == "True" || text == "true") return 1;
  if (text == "FALSE" || text == "False" || text == "false") return 0;
  return std::nullopt;
}

ColumnView::ColumnView(const Batch& table, std::size_t column)
    : described{&table.schema->columns[column]},
      rows{table.records()},
      first_{table.table().data() + (rows > 0 ? column : 0)},
      stride_{table.schema->columns.size()} {
  if (column < table.levels.size()) levels = table.levels[column];
}

std::optional<double> whole_text_number(std::string_view text) {
  double value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc{} || end != text.data() + text.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

std::string level_name(std::string_view text) {
  if (const auto truth = truth_in(text)) return *truth == 1 ? "1" : "0";
  if (const auto instant = iso_instant(text)) return iso_text(*instant);
  return composed(without_padded_time(without_zero_fraction(text)));
}

std::string level_name(double value, const Column& column) {
  const double origin = column.origin;
  if (column.instants) return name_of_instant(value, origin);
  if (origin != 0) return fmt::format("{:.20g}", static_cast<long double>(value) + origin);
  return fmt::format("{}", value + 0.0);
}

double key_of(std::string_view text) {
  if (const auto truth = truth_in(text)) return *truth;
  if (const auto instant = iso_instant(text)) {
    // A double might take two finer times for the same.
    return instant->fraction == 0 ? static_cast<double>(instant->seconds)
                                  : hashed_key(hash_of_text(iso_text(*instant)));
  }
  text = without_padded_time(without_zero_fraction(text));
  const std::optional<double> number = whole_text_number(text);
  if (number && std::abs(*number) < longest_exact_id &&
      (is_whole_number(text) || level_name(*number) == text))
    return *number + 0.0;
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  return hashed_key(std::ranges::all_of(text, is_ascii) ? hash_of_text(text)
                                                        : hash_of_text(composed(text)));
}

void keys_of(const ColumnView& column, std::span<double> keys) {
  if (column.is_text()) {
    std::vector<double> of_levels;
    for (const std::string& level : column.levels) of_levels.push_back(key_of(level));
    for (std::size_t row = 0; row < column.rows; ++row) {
      keys[row] =
          std::isnan(column[row]) ? no_key : of_levels.at(static_cast<std::size_t>(column[row]));
    }
    return;
  }
  const double origin = column.described->origin;
  for (std::size_t row = 0; row < column.rows; ++row) {
    const double value = column[row];
    keys[row] = value + 0.0;  // Turns -0 into 0.
    if (std::abs(value) >= longest_exact_id) {
      throw RecordError{row, fmt::format("{} is {}, which has too many digits to tell groups "
                                         "apart; name the column in `categorical`",
                                         quote(column.described->name), value + origin)};
    }
    if (origin != 0 && !std::isnan(value)) keys[row] = key_of(level_name(value, *column.described));
  }
}

double combined_key(double first, double second) {
  if (std::isunordered(first, second)) return no_key;
  constexpr Random salt{0};
  return hashed_key(mix(mix(key_bits(first) + salt.bits(0)) + key_bits(second)));
}

}  // namespace weir
