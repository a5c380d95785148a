#pragma once

#include <optional>

#include <weir/operators/formula/expression.hpp>

namespace weir {

inline constexpr std::size_t most_formula_terms = 4096;

/// `log(y) ~ x * z | a + b^c`, with its terms expanded and ordered as R does.
struct Formula {
  /// Throws an OptionError with the place of a mistake.
  explicit Formula(const std::string& written);

  /// One of the columns that a term multiplies.
  struct Part {
    Expression value;
    std::string name;
    bool is_factor = false;  ///< Otherwise it is one only if it names a column of text.
    /// The levels that have no coefficient, if the user has chosen them.
    std::optional<std::vector<std::string>> references{};
    /// The rest of the term is in the model too, so that one level of a factor must be left out.
    bool has_margin = false;
  };

  struct Term {
    std::string name;
    std::vector<Part> parts;
  };

  /// The groups are the combinations of the values of the parts.
  struct Grouping {
    std::string name;
    std::vector<Expression> parts;
  };

  std::string text;  ///< The same for all ways to space it.
  Expression target;
  bool intercept = true;  ///< Effects hold one, so with them it is true.
  std::vector<Term> terms;
  std::vector<Grouping> effects;
};

}  // namespace weir
