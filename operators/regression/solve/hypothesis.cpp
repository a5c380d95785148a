#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/operators/regression/solve/hypothesis.hpp>

namespace weir {
namespace {

/// Reads restrictions on the coefficients that are not aliased. A restriction has a weight for each
/// of them, and then a constant, and says that their sum is zero.
class Restrictions {
 public:
  Restrictions(const Fit& fit, const Design& design) : design_{design} {
    for (const Coefficient& row : fit.coefficients) {
      (std::isnan(row.estimate) ? aliased_ : names_).emplace_back(row.name);
      if (!std::isnan(row.estimate)) estimates.push_back(row.estimate);
    }
  }

  void add(const Expression& claim) {
    if (claim.is_chain("&") ||
        (claim.kind == Expression::Kind::brackets && !place_of(claim.spelled()))) {
      for (const Expression& each : claim.arguments) add(each);
    } else if (claim.is_chain("==")) {
      rows.emplace_back(linear(claim.arguments[0]) - linear(claim.arguments[1]));
    } else if (!add_term(claim.spelled())) {
      rows.push_back(linear(claim));
    }
  }

  std::vector<double> estimates;
  std::vector<Vector> rows;

 private:
  [[nodiscard]] Index size() const { return std::ssize(names_); }

  [[nodiscard]] std::optional<Index> place_of(const std::string& name) const {
    auto found = std::ranges::find(names_, name);
    if (found == names_.end() && std::ranges::count(names_, lowercase(name), lowercase) == 1)
      found = std::ranges::find(names_, lowercase(name), lowercase);
    return found == names_.end() ? std::nullopt : std::optional{found - names_.begin()};
  }

  /// Returns whether there is a term with factors by that name.
  bool add_term(const std::string& name) {
    const std::size_t before = rows.size();
    for (const Design::Feature& feature : design_.features) {
      const bool is_its_factor = feature.parts.size() == 1 && feature.parts.front().name == name;
      if (feature.name != name && (!is_its_factor || place_of(name))) continue;
      for (const auto& level : feature.levels) {
        const auto found = std::ranges::find(names_, design_.slots[level.second].name);
        if (found != names_.end())
          rows.emplace_back(Vector::Unit(size() + 1, found - names_.begin()));
      }
    }
    return rows.size() > before;
  }

  [[nodiscard]] Vector linear(const Expression& side) const {
    using enum Expression::Kind;
    if (const auto place = place_of(side.spelled())) return Vector::Unit(size() + 1, *place);
    if (side.kind == number) return side.number * Vector::Unit(size() + 1, size());
    if (side.kind == brackets) return linear(side.arguments.front());
    if (side.kind == prefix && side.word != "!")
      return (side.word == "-" ? -1 : 1) * linear(side.arguments.front());
    if (side.is_chain("+") || side.is_chain("-") || side.is_chain("*") || side.is_chain("/")) {
      Vector sum = linear(side.arguments.front());
      for (const Expression& next : std::span{side.arguments}.subspan(1)) combine(sum, next);
      return sum;
    }
    const std::string spelled = side.spelled();
    if (std::ranges::count(aliased_, spelled) > 0)
      side.refuse("this is aliased, and has no estimate");
    if (names_.empty()) side.refuse("there are no coefficients");
    side.refuse(fmt::format("there is no coefficient {}; the nearest is {}", quote(spelled),
                            quote(names_[nearest_name(names_, spelled)])));
  }

  void combine(Vector& sum, const Expression& next) const {
    const Vector other = linear(next);
    const auto is_constant = [&](const Vector& row) { return row.head(size()).isZero(0); };
    if (next.joiner == "+" || next.joiner == "-") {
      sum += next.joiner == "+" ? other : -other;
    } else if (is_constant(other)) {
      sum *= next.joiner == "*" ? other(size()) : 1 / other(size());
    } else if (next.joiner == "*" && is_constant(sum)) {
      sum = Vector{sum(size()) * other};
    } else {
      next.refuse("a hypothesis must be linear in the coefficients");
    }
  }

  const Design& design_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> aliased_;
};

}  // namespace

WaldTest test_hypothesis(const std::string& hypothesis, const Fit& fit, const Estimate& estimate,
                         const Design& whole_design) {
  const Expression claim = parse_expression("test", hypothesis);
  Restrictions restrictions{fit, whole_design};
  restrictions.add(claim);
  const auto size = std::ssize(restrictions.estimates);
  Matrix weights(restrictions.rows.size(), size + 1);
  for (Index row = 0; row < weights.rows(); ++row)
    weights.row(row) = restrictions.rows[to_size(row)];
  const Vector misses =
      weights.leftCols(size) * as_vector(std::span{restrictions.estimates}) + weights.col(size);
  const double f = wald_statistic(estimate.covariance.value().of(weights.leftCols(size)), misses);
  if (std::isnan(f))
    claim.refuse("these restrictions repeat each other, or are more than the errors can test");
  return {hypothesis, restrictions.rows.size(), f};
}

}  // namespace weir
