#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/operators/formula/lexer.hpp>

namespace weir {
namespace {

struct Precedence {
  enum class Form : std::uint8_t { chain, pair, prefix };

  Form form;
  std::array<std::string_view, 6> operators;
};

// From the loosest to the tightest, as in R. Powers come last, and group to the right.
constexpr std::array<Precedence, 10> precedences{
    {{Precedence::Form::chain, {"~"}},
     {Precedence::Form::chain, {"|"}},
     {Precedence::Form::chain, {"&"}},
     {Precedence::Form::prefix, {"!"}},
     {Precedence::Form::pair, {"==", "!=", "<", "<=", ">", ">="}},
     {Precedence::Form::chain, {"+", "-"}},
     {Precedence::Form::chain, {"*", "/"}},
     {Precedence::Form::chain, {"%in%", "%%", "%/%"}},
     {Precedence::Form::chain, {":"}},
     {Precedence::Form::prefix, {"-", "+"}}}};

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_{std::move(tokens)} {}

  Expression whole() {
    Expression parsed = at_level(0);
    expect("");
    return parsed;
  }

 private:
  [[nodiscard]] const Expression& next() const { return tokens_[at_].value; }
  [[nodiscard]] bool is(std::string_view symbol, std::size_t ahead = 0) const {
    const Token& token = tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
    return token.is_symbol && token.value.word == symbol;
  }
  [[nodiscard]] bool is_among(const Precedence& level) const {
    return !is("") && std::ranges::any_of(level.operators, [&](auto each) { return is(each); });
  }
  Expression take() { return std::move(tokens_[at_++].value); }

  void expect(std::string_view symbol) {
    if (is(symbol)) {
      ++at_;
      return;
    }
    if (is("=")) next().refuse("write == to compare");
    if (is("")) next().refuse("a bracket is not closed");
    if (is(")")) next().refuse("this bracket closes nothing");
    if (next().word == "and" || next().word == "or") next().refuse("write & for and, and | for or");
    next().refuse("an operator is missing before this; a name with blanks needs backquotes");
  }

  /// For each step that nests.
  Expression deeper(std::size_t level) {
    if (++depth_ > deepest_expression)
      next().refuse(fmt::format("this is nested more than {} deep", deepest_expression));
    Expression inner = at_level(level);
    --depth_;
    return inner;
  }

  static Expression chain_from(Expression first) {
    Expression chain{
        .kind = Expression::Kind::chain, .wording = first.wording, .offset = first.offset};
    chain.arguments.push_back(std::move(first));
    return chain;
  }

  Expression at_level(std::size_t level) {
    if (level == precedences.size()) return power();
    const Precedence& own = precedences.at(level);
    if (own.form == Precedence::Form::prefix) {
      if (!is_among(own)) return at_level(level + 1);
      Expression prefixed = take();
      prefixed.kind = Expression::Kind::prefix;
      prefixed.arguments.push_back(deeper(level));
      return prefixed;
    }
    Expression first = at_level(level + 1);
    if (!is_among(own)) return first;
    Expression chain = chain_from(std::move(first));
    while (is_among(own)) {
      if (own.form == Precedence::Form::pair && chain.arguments.size() == 2)
        next().refuse("comparisons do not chain; write a < x & x < b");
      const std::string joiner = take().word;
      chain.arguments.emplace_back(at_level(level + 1)).joiner = joiner;
    }
    return chain;
  }

  Expression power() {
    Expression base = operand();
    if (!is("^")) return base;
    ++at_;
    Expression chain = chain_from(std::move(base));
    chain.arguments.emplace_back(deeper(precedences.size() - 1)).joiner = "^";
    return chain;
  }

  Expression operand() {
    if (is("(")) {
      Expression brackets = take();
      brackets.kind = Expression::Kind::brackets;
      brackets.word.clear();
      brackets.arguments.push_back(deeper(0));
      expect(")");
      return brackets;
    }
    if (tokens_[at_].is_symbol) next().refuse("a name, a number or a bracket is missing");
    const bool is_function =
        next().kind == Expression::Kind::name && !tokens_[at_].backquoted && is("(", 1);
    return is_function ? call() : take();
  }

  Expression call() {
    Expression called = take();
    called.kind = Expression::Kind::call;
    do {
      ++at_;
      std::string keyword;
      if (next().kind == Expression::Kind::name && !tokens_[at_].backquoted && is("=", 1)) {
        keyword = take().word;
        ++at_;
      }
      called.arguments.emplace_back(deeper(0)).joiner = keyword;
    } while (is(","));
    expect(")");
    return called;
  }

  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Expression parse_expression(const std::string& option, const std::string& text) {
  if (text.size() > longest_expression) {
    throw OptionError{
        fmt::format("`{}` is longer than the limit of {} bytes", option, longest_expression)};
  }
  return Parser{tokens_of(std::make_shared<const Wording>(Wording{option, text}))}.whole();
}

}  // namespace weir
