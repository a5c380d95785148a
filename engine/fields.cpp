#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/fields.hpp>
#include <weir/engine/memory.hpp>

namespace weir {
namespace {

using Value = Snapshot::Value;

constexpr double longest_seconds = 1e9;

std::optional<double> whole_real(std::string_view text) {
  double value = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  return status == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

/// "1000", "1e6" or "2^27".
std::uint64_t parse_count(std::string_view text) {
  const bool power = text.starts_with("2^");
  std::uint64_t count = 0;
  const auto [end, status] = std::from_chars(text.begin() + (power ? 2 : 0), text.end(), count);
  if (status == std::errc{} && end == text.end() && (!power || count < 64))
    return power ? std::uint64_t{1} << count : count;
  const double real = whole_real(text).value_or(-1);
  if (real >= 0 && real < 0x1p63 && real == std::floor(real))
    return static_cast<std::uint64_t>(real);
  throw OptionError{quote(text) + " is not a count such as 1000, 1e6 or 2^27"};
}

double parse_seconds(std::string_view text) {
  const std::map<std::string_view, double> units{{"", 1},     {"ms", 1e-3}, {"s", 1},    {"m", 60},
                                                 {"min", 60}, {"h", 3600},  {"d", 86400}};
  double count = 0;
  const auto unit = units.find({std::from_chars(text.begin(), text.end(), count).ptr, text.end()});
  if (unit == units.end() || !(count > 0 && count * unit->second < longest_seconds))
    throw OptionError{quote(text) + " is not a time such as 500ms, 2s, 10m or 1h"};
  return count * unit->second;
}

Value parse(const Field& field, const std::string& text) {
  std::vector<std::string_view> listed;
  for (const auto& [word, value] : field.words) {
    if (lowercase(text) == word) return value;
    listed.push_back(word);
  }
  switch (field.type) {
    case Field::Type::flag:
      return std::uint64_t{find_choice(text, words("false", "true"))};
    case Field::Type::count:
      return parse_count(text);
    case Field::Type::size:
      return std::uint64_t{std::max<std::size_t>(parse_bytes(text), 1)};
    case Field::Type::real:
      if (const auto real = whole_real(text)) return *real;
      throw OptionError{quote(text) + " is not a number"};
    case Field::Type::duration:
      return parse_seconds(text);
    case Field::Type::list:
      return std::vector{text};
    case Field::Type::choice:
      // A character may stand for the word that names it.
      for (const auto& [word, value] : field.words) {
        const bool printing = text.size() == 1 && text.front() >= '\t';
        if (printing && value == Value{static_cast<std::uint64_t>(text.front())}) return value;
      }
      return field.words.at(find_choice(text, listed)).second;
    case Field::Type::text:
      break;
  }
  return text;
}

std::string name_in_states(const Field& field) {
  if (!field.saved_name.empty()) return field.saved_name;
  std::string name = field.name;
  std::ranges::replace(name, '_', ' ');
  return name;
}

void require_in_range(const Field& field, const Value& value) {
  double number = 0;
  if (const auto* const count = std::get_if<std::uint64_t>(&value)) {
    number = static_cast<double>(*count);
  } else if (const auto* const real = std::get_if<double>(&value)) {
    number = *real;
  } else {
    return;
  }
  if (field.type == Field::Type::duration && !(number > 0 && number < longest_seconds))
    throw OptionError{fmt::format("`{}` must be a positive time", field.name)};
  if (number >= field.least && number <= field.most && std::isfinite(number)) return;
  if (field.most >= 0x1p63)
    throw OptionError{
        fmt::format("`{}` must be a finite number of at least {}", field.name, field.least)};
  throw OptionError{fmt::format("`{}` must be from {} to {}", field.name, field.least, field.most)};
}

void load_field(const Field& field, const SavedValues& saved,
                const std::vector<std::string>& given) {
  const auto found = saved.find(name_in_states(field));
  if (field.keeping == Field::Keeping::none || found == saved.end() ||
      std::ranges::count(given, field.name) > 0)
    return;
  try {
    // A count of 0 stands for a default that follows from the data.
    if (found->second != Value{std::uint64_t{0}}) require_in_range(field, found->second);
    field.set(found->second);
  } catch (const std::exception&) {
    Snapshot::expect(false, found->first);
  }
}

}  // namespace

Field& Field::range(double lowest, double highest) {
  least = lowest;
  most = std::min(most, highest);
  return *this;
}

Field& Field::shown_as(std::string word) {
  placeholder = std::move(word);
  return *this;
}

Field& Field::or_word(std::string word) {
  words.emplace_back(std::move(word), std::numeric_limits<std::uint64_t>::max());
  return *this;
}

Field& Field::keep(std::string name_in_states) {
  keeping = Keeping::kept;
  saved_name = std::move(name_in_states);
  return *this;
}

Field& Field::must_agree(std::string name_in_states) {
  keep(std::move(name_in_states)).keeping = Keeping::agreed;
  return *this;
}

Field& Field::only_if(bool holds, std::string condition) {
  if (!holds && unmet_condition.empty()) unmet_condition = std::move(condition);
  return *this;
}

Field& Field::takes(Several meaning) {
  several = meaning;
  return *this;
}

Field& Field::hide() {
  hidden = true;
  return *this;
}

void Field::assign(const Setting& setting) const {
  Value value;
  if (const auto* const list = std::get_if<std::vector<std::string>>(&setting)) {
    if (type == Type::list) {
      value = *list;
    } else if (several == Several::joined || (several == Several::repeated && list->size() == 1)) {
      value = fmt::format("{}", fmt::join(*list, ","));
    } else {
      throw OptionError{fmt::format("`{}` takes one value", name)};
    }
  } else {
    try {
      value = parse(*this, std::get<std::string>(setting));
    } catch (const OptionError& error) {
      throw OptionError{fmt::format("`{}`: {}", name, error.what())};
    }
  }
  require_in_range(*this, value);
  set(value);
}

void Field::check_range() const {
  if (const auto value = get()) require_in_range(*this, *value);
}

std::string Field::shown() const {
  const std::optional<Value> value = get();
  if (!value) return {};
  for (const auto& [word, meaning] : words) {
    if (meaning == *value) return word;
  }
  if (const auto* const list = std::get_if<std::vector<std::string>>(&*value))
    return fmt::format("{}", fmt::join(*list, ","));
  if (type == Type::flag) return std::get<std::uint64_t>(*value) != 0 ? "true" : "false";
  if (type == Type::size) return format_bytes(std::get<std::uint64_t>(*value));
  return to_string(*value) + (type == Type::duration ? "s" : "");
}

Fields& Fields::append(const Fields& more) {
  fields_.insert(fields_.end(), more.begin(), more.end());
  return *this;
}

bool Fields::has(std::string_view name) const {
  return std::ranges::any_of(
      fields_, [&](const Field& field) { return field.name == name && !field.hidden; });
}

std::vector<std::string> Fields::assign(const Settings& settings) const {
  std::vector<std::string> given;
  for (const auto& [name, setting] : settings) {
    if (!has(name)) throw OptionError{fmt::format("`{}` has no effect here", name)};
    for (const Field& field : fields_) {
      if (field.name != name || field.hidden) continue;
      const std::optional<Value> before = field.get();
      field.assign(setting);
      if (field.type != Field::Type::flag || field.get() != before) given.push_back(name);
    }
  }
  return given;
}

std::vector<std::string> Fields::changed_from(const Fields& defaults) const {
  std::vector<std::string> names;
  for (std::size_t at = 0; at < fields_.size(); ++at) {
    if (fields_[at].get() != defaults.fields_.at(at).get()) names.push_back(fields_[at].name);
  }
  return names;
}

void Fields::check(const std::vector<std::string>& given) const {
  for (const Field& field : fields_) {
    if (std::ranges::count(given, field.name) == 0) continue;
    field.check_range();
    if (field.unmet_condition.empty()) continue;
    const std::string value = field.type == Field::Type::flag ? "=" + field.shown() : "";
    throw OptionError{
        fmt::format("`{}{}` has an effect only {}", field.name, value, field.unmet_condition)};
  }
}

SavedValues Fields::save(Field::Keeping keeping) const {
  SavedValues saved;
  for (const Field& field : fields_) {
    if (field.keeping != keeping || !field.unmet_condition.empty()) continue;
    if (const auto value = field.get()) saved[name_in_states(field)] = *value;
  }
  return saved;
}

void Fields::load(const SavedValues& saved, const std::vector<std::string>& given) const {
  for (const Field& field : fields_) load_field(field, saved, given);
}

void Fields::load(const Snapshot& saved, const std::vector<std::string>& given) const {
  for (const Field& field : fields_)
    load_field(field, field.keeping == Field::Keeping::agreed ? saved.parameters : saved.facts,
               given);
}

}  // namespace weir
