#pragma once

#include <set>
#include <span>
#include <vector>

#include <weir/operators/formula/expression.hpp>

// What the functions and operators of expressions do to numbers. NaN is a missing value.
namespace weir {

/// A value for each row.
using Numbers = Buffer<double>;

/// Leaves the result in the first argument.
void apply_function(std::string_view name, std::span<Numbers> arguments);

/// left = left ∘ right
void apply_operator(std::string_view symbol, Numbers& left, const Numbers& right);
void apply_prefix(std::string_view symbol, Numbers& values);

bool is_comparison(std::string_view symbol);

/// The constants of `c(1, 2)` or of a single one. A number may have a sign.
std::vector<Expression> constants_in(const Expression& list);

/// Gathers what expressions need of a table.
class ColumnNeeds {
 public:
  /// A column counts as an id where it `names_groups`, or is matched against text.
  void add(const Expression& expression, bool names_groups = false);

  [[nodiscard]] Demand demand() const;

 private:
  Demand demand_{.reads_spellings = true};
  std::set<std::string> valued_;
};

/// Throws an OptionError for what can be seen to have no value without any data.
void require_computable(const Expression& expression);

}  // namespace weir
