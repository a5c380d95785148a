#include "options.hpp"

#include <fmt/format.h>

#include "terminal.hpp"

namespace weir::cli {
namespace {

std::string type_name(const Field& field) {
  if (!field.placeholder.empty()) return field.placeholder;
  const std::map<Field::Type, std::string> names{
      {Field::Type::count, "N"},       {Field::Type::size, "SIZE"}, {Field::Type::real, "X"},
      {Field::Type::duration, "TIME"}, {Field::Type::list, "A,B"},  {Field::Type::text, "TEXT"}};
  std::string name = names.contains(field.type) ? names.at(field.type) : "";
  for (const auto& [word, value] : field.words) name += (name.empty() ? "" : "|") + word;
  return name;
}

/// A help that ends in brackets gives the default in its own words.
std::string help_of(const Field& field) {
  const std::string shown = field.shown();
  return shown.empty() || field.help.ends_with(')') ? field.help
                                                    : fmt::format("{} ({})", field.help, shown);
}

void offer_flag(CLI::App& command, const Field& field, const std::string& group,
                Settings& settings) {
  for (const std::string value : {"true", "false"}) {
    const std::string flag = spell_option(field.name, value);
    if (field.shown() == value || command.get_option_no_throw(flag) != nullptr) continue;
    const bool is_second = value == "false" && field.shown().empty();
    command
        .add_flag_callback(
            flag, [&settings, name = field.name, value] { settings[name] = value; },
            is_second ? "" : field.help)
        ->group(group);
  }
}

void offer_value(CLI::App& command, const Field& field, const std::string& group,
                 Settings& settings) {
  const std::string flag = spell_option(field.name, "");
  if (command.get_option_no_throw(flag) != nullptr) return;
  const auto take = [&settings, name = field.name](const auto& given) { settings[name] = given; };
  const std::string flags = field.name == "output" ? "-o," + flag : flag;
  CLI::Option* option = nullptr;
  if (field.type == Field::Type::list || field.several == Field::Several::repeated) {
    option = command.add_option_function<std::vector<std::string>>(flags, take, help_of(field))
                 ->allow_extra_args(false);
    if (field.several != Field::Several::repeated) option->delimiter(',');
  } else {
    option = command.add_option_function<std::string>(flags, take, help_of(field));
  }
  option->type_name(type_name(field))->group(group);
}

}  // namespace

void offer(CLI::App& command, const Fields& table, const std::string& group, Settings& settings) {
  for (const Field& field : table) {
    if (field.hidden) continue;
    if (field.type == Field::Type::flag) {
      offer_flag(command, field, group, settings);
    } else {
      offer_value(command, field, group, settings);
    }
  }
}

}  // namespace weir::cli
