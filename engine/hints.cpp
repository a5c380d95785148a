#include <weir/engine/hints.hpp>

namespace weir {

std::string spell_hints(std::string_view message, const SpellOption& spell) {
  constexpr std::size_t none = std::string_view::npos;
  std::string spelled;
  for (std::size_t open = message.find('`'); open != none; open = message.find('`')) {
    const std::size_t close = message.find('`', open + 1);
    if (close == none) break;
    const std::string_view hint = message.substr(open + 1, close - open - 1);
    const std::size_t equals = hint.find('=');
    const std::string_view name = hint.substr(0, equals);
    const bool is_name =
        !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_1") == none;
    const std::string option =
        is_name ? spell(name, equals == none ? "" : hint.substr(equals + 1)) : "";
    spelled.append(message.substr(0, open)).append(option.empty() ? "`" : option);
    message.remove_prefix(option.empty() ? open + 1 : close + 1);
  }
  return spelled.append(message);
}

}  // namespace weir
