#pragma once

#include <weir/operators/formula/expression.hpp>

namespace weir {

struct Token {
  /// A number, a text or a name, or else only the place and the `word` of a symbol.
  Expression value;
  bool is_symbol = false;
  bool backquoted = false;
};

/// The last one is a symbol without a word.
std::vector<Token> tokens_of(const std::shared_ptr<const Wording>& wording);

/// Whether a name needs no backquotes.
bool is_plain_name(std::string_view name);

}  // namespace weir
