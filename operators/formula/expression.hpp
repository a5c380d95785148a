#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weir/engine/demand.hpp>

// The syntax of formulas, filters and hypotheses, which is R's.
namespace weir {

inline constexpr std::size_t longest_expression = 65536;
inline constexpr std::size_t deepest_expression = 64;

/// The text of an option, for messages about a place in it.
struct Wording {
  std::string option;
  std::string text;
};

struct Expression {
  enum class Kind : std::uint8_t {
    number,
    text,
    name,
    call,      ///< `word` is the function.
    prefix,    ///< `word` is the operator: -, + or !.
    brackets,  ///< Around one argument.
    chain,     ///< Arguments with operators of one precedence between them, from left to right.
  };

  [[nodiscard]] bool is_call(std::string_view function) const {
    return kind == Kind::call && word == function;
  }
  /// Whether it is a chain whose first operator is that one.
  [[nodiscard]] bool is_chain(std::string_view joined_by) const {
    return kind == Kind::chain && arguments[1].joiner == joined_by;
  }

  /// As R would print it, whatever blanks it was written with. Only `quoting` puts unusual names in
  /// backquotes, so that it can be parsed again.
  [[nodiscard]] std::string spelled(bool quoting = false) const;

  /// "`formula`, at character 5 ('agee + x')"
  [[nodiscard]] std::string place() const;

  /// Throws an OptionError with the place.
  [[noreturn]] void refuse(std::string_view cause) const;

  /// Adds the columns that it names.
  void add_columns(Demand& demand) const;

  Kind kind = Kind::number;
  std::string word{};  ///< A number keeps its spelling here.
  double number = 0;
  std::vector<Expression> arguments{};
  /// The operator before it in a chain, or its keyword in a call.
  std::string joiner{};
  std::shared_ptr<const Wording> wording{};
  std::size_t offset = 0;
};

/// Throws an OptionError that names `option` and the place of the mistake.
Expression parse_expression(const std::string& option, const std::string& text);

}  // namespace weir
