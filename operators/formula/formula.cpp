#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/operators/formula/formula.hpp>
#include <weir/operators/formula/functions.hpp>
#include <weir/operators/rows/group_keys.hpp>

namespace weir {
namespace {

using Kind = Expression::Kind;

constexpr std::size_t most_variables_in_term = 32;
// Bounds the time that crossing takes, even where it gives few different terms.
constexpr std::size_t most_products = 1U << 22U;

/// The numbers of its variables, rising.
using Product = std::vector<std::size_t>;

/// Terms in the order in which they first come.
class Products {
 public:
  void add(const Product& product, const Expression& cause) {
    if (known_.insert(product).second) list.push_back(product);
    if (list.size() > most_formula_terms)
      cause.refuse(fmt::format("this gives more than {} terms", most_formula_terms));
  }

  void add(const Products& others, const Expression& cause) {
    for (const Product& product : others.list) add(product, cause);
  }

  void remove(const Products& others) {
    for (const Product& product : others.list) known_.erase(product);
    std::erase_if(list, [&](const Product& product) { return !known_.contains(product); });
  }

  std::vector<Product> list;

 private:
  std::set<Product> known_;
};

bool is_factor_call(const Expression& call) {
  return call.is_call("factor") || call.is_call("as.factor") || call.is_call("C") ||
         call.is_call("i");
}

Formula::Part plain_part(const Expression& value) {
  require_computable(value);
  if (value.kind == Kind::name && value.word == ".")
    value.refuse("name the columns; without `formula`, all others are the features");
  Demand named;
  value.add_columns(named);
  if (named.columns.empty()) value.refuse("this names no column; put a name in backquotes");
  Formula::Part part{value, value.spelled()};
  part.value.joiner.clear();
  return part;
}

/// factor(f), i(f) or i(f, x), each perhaps with `ref =`.
std::vector<Formula::Part> factor_parts(const Expression& call) {
  std::vector<Formula::Part> parts;
  std::optional<std::vector<std::string>> references;
  for (const Expression& argument : call.arguments) {
    if (argument.joiner == "ref") {
      references.emplace();
      for (const Expression& level : constants_in(argument))
        references->push_back(level.kind == Kind::text ? level_name(level.word)
                                                       : level_name(level.number));
    } else if (argument.joiner.empty() && parts.size() < (call.word == "i" ? 2 : 1)) {
      parts.push_back(plain_part(argument));
    } else {
      argument.refuse(quote(call.word) + " does not take this argument");
    }
  }
  if (parts.empty()) call.refuse(quote(call.word) + " needs a column");
  parts.front().is_factor = true;
  parts.front().references = references;
  if (parts.size() > 1 && !references) parts.front().references.emplace();
  return parts;
}

/// Expands the right side by the rules of Wilkinson and Rogers.
class Expansion {
 public:
  Products of(const Expression& side, bool removing = false) {
    if (side.kind == Kind::brackets) return of(side.arguments.front(), removing);
    if (side.kind == Kind::number) {
      if (side.number != 0 && side.number != 1)
        side.refuse("a number is no term; arithmetic belongs inside I()");
      intercept = (side.number == 1) != removing;
      return {};
    }
    if (side.kind == Kind::prefix && side.word != "!") {
      const Products inner = of(side.arguments.front(), removing != (side.word == "-"));
      return side.word == "-" ? Products{} : inner;
    }
    if (side.is_chain("^")) return power(side);
    const bool is_algebra = side.is_chain("+") || side.is_chain("-") || side.is_chain("*") ||
                            side.is_chain("/") || side.is_chain(":");
    if (!is_algebra) return variable(side);
    Products all = of(side.arguments.front(), removing);
    for (const Expression& next : std::span{side.arguments}.subspan(1))
      combine(all, next, removing);
    return all;
  }

  struct Variable {
    std::string name;
    std::vector<Formula::Part> parts;
  };

  std::vector<Variable> variables;
  bool intercept = true;

 private:
  void combine(Products& all, const Expression& next, bool removing) {
    const std::string& joiner = next.joiner;
    const Products others = of(next, removing != (joiner == "-"));
    if (joiner == "-") {
      all.remove(others);
      return;
    }
    if (joiner == "+") {
      all.add(others, next);
      return;
    }
    if (all.list.empty() || others.list.empty())
      next.refuse("only columns can be crossed; arithmetic belongs inside I()");
    if (joiner == ":") {
      all = crossed(all, others, next);
      return;
    }
    // a*b is a + b + a:b, and (a + b)/c is a + b + a:b:c.
    const Products products = crossed(joiner == "*" ? all : joined(all, next), others, next);
    if (joiner == "*") all.add(others, next);
    all.add(products, next);
  }

  static Products joined(const Products& terms, const Expression& cause) {
    std::set<std::size_t> all;
    for (const Product& product : terms.list) all.insert(product.begin(), product.end());
    Products one;
    one.add(Product{all.begin(), all.end()}, cause);
    return one;
  }

  Products crossed(const Products& left, const Products& right, const Expression& cause) {
    products_ += left.list.size() * right.list.size();
    if (products_ > most_products) cause.refuse("this crosses too many terms");
    Products all;
    for (const Product& a : left.list) {
      for (const Product& b : right.list) {
        Product both;
        std::ranges::set_union(a, b, std::back_inserter(both));
        if (both.size() > most_variables_in_term)
          cause.refuse(fmt::format("a term can have {} variables", most_variables_in_term));
        all.add(both, cause);
      }
    }
    return all;
  }

  /// As in fixest, x^2 and (a + b)^2 are squares, and cross nothing.
  Products power(const Expression& side) {
    Expression wrapped{.kind = Kind::call,
                       .word = "I",
                       .arguments = {side},
                       .wording = side.wording,
                       .offset = side.offset};
    wrapped.arguments.front().joiner.clear();
    return variable(wrapped);
  }

  Products variable(const Expression& value) {
    const auto [place, fresh] = numbers_.try_emplace(value.spelled(true), variables.size());
    if (fresh) {
      variables.push_back({value.spelled(), is_factor_call(value)
                                                ? factor_parts(value)
                                                : std::vector{plain_part(value)}});
    }
    Products one;
    one.add(Product{place->second}, value);
    return one;
  }

  std::map<std::string, std::size_t> numbers_;
  std::size_t products_ = 0;
};

/// R's rule: a factor loses a level if the rest of its term is within an earlier term.
bool has_margin(const Product& term, std::size_t variable, std::span<const Product> earlier) {
  Product rest = term;
  std::erase(rest, variable);
  return rest.empty() || std::ranges::any_of(earlier, [&](const Product& other) {
           return std::ranges::includes(other, rest);
         });
}

void add_combined(const Expression& effect, Formula::Grouping& grouping) {
  if (effect.is_chain("^") || effect.is_chain(":")) {
    for (const Expression& part : effect.arguments) add_combined(part, grouping);
    return;
  }
  if (effect.is_chain("*") || effect.is_chain("/") || effect.is_chain("-"))
    effect.refuse("effects are added with + and combined with ^");
  const bool is_wrapped = is_factor_call(effect) && effect.arguments.size() == 1;
  Formula::Part part = plain_part(is_wrapped ? effect.arguments.front() : effect);
  grouping.name += (grouping.name.empty() ? "" : "^") + part.name;
  grouping.parts.push_back(std::move(part.value));
}

void add_effects(const Expression& side, std::vector<Formula::Grouping>& effects) {
  if (side.kind == Kind::number && side.number == 0) return;
  if (side.kind == Kind::brackets || side.is_chain("+")) {
    for (const Expression& each : side.arguments) {
      if (each.joiner == "-") each.refuse("effects are added with + and combined with ^");
      add_effects(each, effects);
    }
    return;
  }
  Formula::Grouping grouping;
  add_combined(side, grouping);
  if (std::ranges::count(effects, grouping.name, &Formula::Grouping::name) == 0)
    effects.push_back(std::move(grouping));
}

}  // namespace

Formula::Formula(const std::string& written) {
  const Expression whole = parse_expression("formula", written);
  if (!whole.is_chain("~")) whole.refuse("a formula has the form y ~ x");
  if (whole.arguments.size() > 2) whole.arguments[2].refuse("instruments are not supported");
  text = whole.spelled(true);
  target = plain_part(whole.arguments[0]).value;

  const Expression& right = whole.arguments[1];
  if (right.is_chain("|")) {
    if (right.arguments.size() > 2) right.arguments[2].refuse("a formula has one | at most");
    add_effects(right.arguments[1], effects);
  }
  Expansion expansion;
  std::vector<Product> products =
      expansion.of(right.is_chain("|") ? right.arguments[0] : right).list;
  intercept = expansion.intercept || !effects.empty();
  std::ranges::stable_sort(products, {}, &Product::size);
  std::set names{target.spelled()};
  for (std::size_t at = 0; at < products.size(); ++at) {
    Term& term = terms.emplace_back();
    for (const std::size_t number : products[at]) {
      const Expansion::Variable& variable = expansion.variables[number];
      term.name += (term.name.empty() ? "" : ":") + variable.name;
      for (const Part& part : variable.parts) {
        term.parts.push_back(part);
        term.parts.back().has_margin =
            has_margin(products[at], number, std::span{products}.first(at));
      }
    }
    if (!names.insert(term.name).second)
      term.parts.front().value.refuse("this is the target, or has the name of another term");
  }
}

}  // namespace weir
