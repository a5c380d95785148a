#include <algorithm>
#include <charconv>
#include <limits>
#include <map>

#include <weir/engine/choices.hpp>
#include <weir/operators/formula/lexer.hpp>

namespace weir {
namespace {

// Each comes before those that it begins with.
constexpr auto symbols =
    words("%in%", "%/%", "%%", "**", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "^",
          ":", "<", ">", "!", "&", "|", "~", "(", ")", ",", "=");

const std::map<std::string_view, double>& named_constants() {
  static const std::map<std::string_view, double> constants{
      {"TRUE", 1},
      {"true", 1},
      {"True", 1},
      {"FALSE", 0},
      {"false", 0},
      {"False", 0},
      {"NA", std::numeric_limits<double>::quiet_NaN()}};
  return constants;
}

bool is_figure(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_names(char letter) {
  return is_figure(letter) || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || letter == '.' || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

bool starts_with_number(std::string_view text) {
  return is_figure(text[0]) || (text.size() > 1 && text[0] == '.' && is_figure(text[1]));
}

// Each of these fills the token in, and returns how many bytes it has taken.

std::size_t read_number(std::string_view text, Expression& token) {
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), token.number);
  const auto size = static_cast<std::size_t>(end - text.data());
  if (status != std::errc{}) token.refuse("this number is out of range");
  if (size < text.size() && is_in_names(text[size]))
    token.refuse("a name that begins with a digit needs backquotes");
  token.word = text.substr(0, size);
  return size;
}

std::size_t read_name(std::string_view text, Expression& token) {
  token.word = {text.begin(), std::ranges::find_if_not(text, is_in_names)};
  const auto constant = named_constants().find(token.word);
  if (constant == named_constants().end()) {
    token.kind = Expression::Kind::name;
  } else {
    token.number = constant->second;
  }
  return token.word.size();
}

std::size_t read_quoted(std::string_view text, Expression& token) {
  const char mark = text.front();
  token.kind = mark == '`' ? Expression::Kind::name : Expression::Kind::text;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == mark) {
      if (mark == '`' && token.word.empty()) token.refuse("this name is empty");
      return at + 1;
    }
    if (text[at] == '\\' && at + 1 < text.size() && (text[at + 1] == mark || text[at + 1] == '\\'))
      ++at;
    token.word += text[at];
  }
  token.refuse("this quote is not closed");
}

std::size_t read_symbol(std::string_view text, Expression& token) {
  const auto* const symbol =
      std::ranges::find_if(symbols, [&](std::string_view each) { return text.starts_with(each); });
  if (symbol == symbols.end()) {
    token.refuse(text.front() == '['
                     ? "slopes that vary by group cannot be absorbed; write x:factor(group)"
                     : "this character has no meaning here; a name that has it needs backquotes");
  }
  const std::map<std::string_view, std::string_view> same{{"**", "^"}, {"&&", "&"}, {"||", "|"}};
  token.word = same.contains(*symbol) ? same.at(*symbol) : *symbol;
  return symbol->size();
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && !starts_with_number(name) && std::ranges::all_of(name, is_in_names) &&
         !named_constants().contains(name);
}

std::vector<Token> tokens_of(const std::shared_ptr<const Wording>& wording) {
  const std::string_view text = wording->text;
  std::vector<Token> tokens;
  for (std::size_t at = 0;;) {
    at = std::min(text.find_first_not_of(" \t\r\n", at), text.size());
    Token& token = tokens.emplace_back(Token{{.wording = wording, .offset = at}});
    const std::string_view rest = text.substr(at);
    if (rest.empty()) break;
    if (starts_with_number(rest)) {
      at += read_number(rest, token.value);
    } else if (is_in_names(rest.front())) {
      at += read_name(rest, token.value);
    } else if (rest.find_first_of("\"'`") == 0) {
      token.backquoted = rest.front() == '`';
      at += read_quoted(rest, token.value);
    } else {
      token.is_symbol = true;
      at += read_symbol(rest, token.value);
    }
  }
  tokens.back().is_symbol = true;
  return tokens;
}

}  // namespace weir
