#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/operators/formula/expression.hpp>
#include <weir/operators/formula/lexer.hpp>

namespace weir {
namespace {

constexpr std::size_t cited_bytes = 24;

std::string in_quotes(std::string_view text, char mark) {
  std::string quoted{mark};
  for (const char letter : text) {
    if (letter == mark || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + mark;
}

std::string spelled_arguments(const Expression& expression, bool quoting) {
  std::string text;
  for (const Expression& argument : expression.arguments) {
    const std::string& joiner = argument.joiner;
    if (expression.kind == Expression::Kind::call) {
      if (!text.empty()) text += ", ";
      if (!joiner.empty()) text += joiner + " = ";
    } else if (!joiner.empty()) {
      const bool tight = joiner == "^" || joiner == ":" || joiner == "/";
      text += tight ? joiner : fmt::format(" {} ", joiner);
    }
    text += argument.spelled(quoting);
  }
  return text;
}

bool continues_letter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

}  // namespace

std::string Expression::spelled(bool quoting) const {
  switch (kind) {
    case Kind::number:
      return word;
    case Kind::text:
      return in_quotes(word, '"');
    case Kind::name:
      return quoting && !is_plain_name(word) ? in_quotes(word, '`') : word;
    case Kind::call:
    case Kind::brackets:
      return fmt::format("{}({})", word, spelled_arguments(*this, quoting));
    case Kind::prefix:
    case Kind::chain:
      break;
  }
  return word + spelled_arguments(*this, quoting);
}

std::string Expression::place() const {
  const std::string_view text = wording->text;
  if (offset >= text.size()) return fmt::format("`{}`, at its end", wording->option);
  const std::string_view before = text.substr(0, offset);
  const auto letters = std::ssize(before) - std::ranges::count_if(before, continues_letter);
  std::size_t end = std::min(text.size(), offset + cited_bytes);
  while (end < text.size() && continues_letter(text[end])) ++end;
  return fmt::format("`{}`, at character {} ({})", wording->option, letters + 1,
                     quote(text.substr(offset, end - offset)));
}

void Expression::refuse(std::string_view cause) const {
  throw OptionError{fmt::format("{}: {}", place(), cause)};
}

void Expression::add_columns(Demand& demand) const {
  if (kind == Kind::name && !demand.mentions.contains(word)) {
    demand.columns.push_back(word);
    demand.mentions[word] = place();
  }
  for (const Expression& argument : arguments) argument.add_columns(demand);
}

}  // namespace weir
