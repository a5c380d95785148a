#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include <fmt/format.h>

#include <weir/engine/choices.hpp>
#include <weir/operators/formula/functions.hpp>

namespace weir {
namespace {

constexpr double not_available = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t any_number = longest_expression;
constexpr double most_listed_in_range = 10000;

// They would need all rows, or their order, before the first could be given a value.
constexpr auto of_whole_columns = words("mean", "median", "sd", "var", "sum", "min", "max", "scale",
                                        "poly", "cut", "rank", "lag", "l", "f", "d", "ns", "bs");

struct Function {
  void (*apply)(std::span<Numbers>);
  std::size_t least_arguments = 1;
  std::size_t most_arguments = 1;
  std::string_view keyword{};  ///< Of the second argument.
};

template <typename Each>
void map_one(Numbers& values, const Each& each) {
  for (double& value : values) value = each(value);
}

template <typename Each>
void map_two(Numbers& left, const Numbers& right, const Each& each) {
  for (std::size_t row = 0; row < left.size(); ++row) left[row] = each(left[row], right[row]);
}

/// For one whose result would not be NaN by itself where a value is missing.
template <typename Each>
void map_known(Numbers& left, const Numbers& right, const Each& each) {
  map_two(left, right, [&](double a, double b) {
    return std::isunordered(a, b) ? not_available : static_cast<double>(each(a, b));
  });
}

template <double (*Each)(double)>
void elementwise(std::span<Numbers> arguments) {
  map_one(arguments[0], Each);
}

template <double (*Pick)(double, double)>
void across_arguments(std::span<Numbers> arguments) {
  for (const Numbers& other : arguments.subspan(1)) map_known(arguments[0], other, Pick);
}

double unchanged(double x) { return x; }
double sign_of(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1, x); }
double is_not_available(double x) { return std::isnan(x) ? 1 : 0; }

void logarithm(std::span<Numbers> arguments) {
  if (arguments.size() == 1) {
    elementwise<std::log>(arguments);
    return;
  }
  map_two(arguments[0], arguments[1], [](double x, double base) {
    if (base == 10) return std::log10(x);
    return base == 2 ? std::log2(x) : std::log(x) / std::log(base);
  });
}

// A half goes to the even neighbour, as in R.
void rounded(std::span<Numbers> arguments) {
  if (arguments.size() == 1) {
    elementwise<std::nearbyint>(arguments);
    return;
  }
  map_two(arguments[0], arguments[1], [](double x, double digits) {
    const double scale = std::pow(10, std::abs(digits));
    return digits < 0 ? std::nearbyint(x / scale) * scale : std::nearbyint(x * scale) / scale;
  });
}

void if_else(std::span<Numbers> arguments) {
  for (std::size_t row = 0; row < arguments[0].size(); ++row) {
    double& test = arguments[0][row];
    if (!std::isnan(test)) test = arguments[test != 0 ? 1 : 2][row];
  }
}

const std::map<std::string_view, Function>& functions() {
  static const std::map<std::string_view, Function> all{
      {"I", {elementwise<unchanged>}},
      {"as.numeric", {elementwise<unchanged>}},
      {"abs", {elementwise<std::fabs>}},
      {"sign", {elementwise<sign_of>}},
      {"sqrt", {elementwise<std::sqrt>}},
      {"exp", {elementwise<std::exp>}},
      {"expm1", {elementwise<std::expm1>}},
      {"log", {logarithm, 1, 2, "base"}},
      {"log2", {elementwise<std::log2>}},
      {"log10", {elementwise<std::log10>}},
      {"log1p", {elementwise<std::log1p>}},
      {"asinh", {elementwise<std::asinh>}},
      {"sin", {elementwise<std::sin>}},
      {"cos", {elementwise<std::cos>}},
      {"floor", {elementwise<std::floor>}},
      {"ceiling", {elementwise<std::ceil>}},
      {"trunc", {elementwise<std::trunc>}},
      {"round", {rounded, 1, 2, "digits"}},
      {"pmin", {across_arguments<std::fmin>, 2, any_number}},
      {"pmax", {across_arguments<std::fmax>, 2, any_number}},
      {"ifelse", {if_else, 3, 3}},
      {"is.na", {elementwise<is_not_available>}}};
  return all;
}

/// A certain `decisive` value settles & and | even beside a missing one.
void connect(Numbers& left, const Numbers& right, bool decisive) {
  map_two(left, right, [=](double a, double b) {
    const auto decides = [=](double x) { return !std::isnan(x) && (x != 0) == decisive; };
    if (decides(a) || decides(b)) return decisive ? 1.0 : 0.0;
    if (std::isunordered(a, b)) return not_available;
    return decisive ? 0.0 : 1.0;
  });
}

// The remainder has the sign of the divisor.
double modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

void require_known_function(const Expression& call) {
  const auto found = functions().find(call.word);
  if (std::ranges::count(of_whole_columns, call.word) > 0)
    call.refuse(quote(call.word) + " needs more than its own row, so it cannot be used");
  if (call.word == "factor" || call.word == "i" || call.word == "c")
    call.refuse(quote(call.word) + " has no value as a number");
  if (found == functions().end()) {
    std::vector<std::string_view> names{"factor"};
    for (const auto& function : functions()) names.push_back(function.first);
    call.refuse(fmt::format("there is no function {}; the nearest is {}", quote(call.word),
                            quote(names[nearest_name(names, call.word)])));
  }
  const Function& function = found->second;
  const std::size_t count = call.arguments.size();
  if (count < function.least_arguments || count > function.most_arguments)
    call.refuse(fmt::format("{} does not take {} argument{}", quote(call.word), count,
                            count == 1 ? "" : "s"));
  for (std::size_t at = 0; at < count; ++at) {
    const std::string& keyword = call.arguments[at].joiner;
    if (!keyword.empty() && (at != 1 || keyword != function.keyword))
      call.arguments[at].refuse("there is no argument " + quote(keyword) + " here");
  }
}

/// Or a list that begins with such.
bool is_text_but_no_date(const Expression& given) {
  if (given.is_call("c")) return is_text_but_no_date(given.arguments.front());
  return given.kind == Expression::Kind::text && !parse_instant(given.word, DateOrder::unknown);
}

Expression constant_of(const Expression& given) {
  if (given.kind == Expression::Kind::number || given.kind == Expression::Kind::text) return given;
  if (given.kind != Expression::Kind::prefix || given.word != "-" ||
      given.arguments[0].kind != Expression::Kind::number)
    given.refuse("a number or a text in quotes belongs here");
  Expression negative = given.arguments[0];
  negative.number = -negative.number;
  negative.word.insert(0, "-");
  return negative;
}

std::vector<Expression> constants_in_range(const Expression& range) {
  Expression each = constant_of(range.arguments[0]);
  const Expression last = constant_of(range.arguments[1]);
  const double steps = last.number - each.number;
  if (range.arguments.size() > 2 || each.kind != Expression::Kind::number ||
      last.kind != Expression::Kind::number || !(steps >= 0 && steps < most_listed_in_range))
    range.refuse(fmt::format("a range rises through up to {} numbers", most_listed_in_range));
  std::vector<Expression> listed;
  for (int step = 0; step <= steps; ++step, each.number += 1) {
    each.word = fmt::format("{}", each.number);
    listed.push_back(each);
  }
  return listed;
}

}  // namespace

void apply_function(std::string_view name, std::span<Numbers> arguments) {
  functions().at(name).apply(arguments);
}

bool is_comparison(std::string_view symbol) {
  return std::ranges::count(words("==", "!=", "<", "<=", ">", ">="), symbol) > 0;
}

void apply_operator(std::string_view symbol, Numbers& left, const Numbers& right) {
  if (symbol == "+") map_two(left, right, std::plus{});
  if (symbol == "-") map_two(left, right, std::minus{});
  if (symbol == "*") map_two(left, right, std::multiplies{});
  if (symbol == "/") map_two(left, right, std::divides{});
  if (symbol == "^")
    map_two(left, right, [](double a, double b) { return b == 2 ? a * a : std::pow(a, b); });
  if (symbol == "%%") map_two(left, right, modulo);
  if (symbol == "%/%")
    map_two(left, right, [](double a, double b) { return std::round((a - modulo(a, b)) / b); });
  if (symbol == "==") map_known(left, right, std::equal_to{});
  if (symbol == "!=") map_known(left, right, std::not_equal_to{});
  if (symbol == "<") map_known(left, right, std::less{});
  if (symbol == "<=") map_known(left, right, std::less_equal{});
  if (symbol == ">") map_known(left, right, std::greater{});
  if (symbol == ">=") map_known(left, right, std::greater_equal{});
  if (symbol == "&" || symbol == "|") connect(left, right, symbol == "|");
}

void apply_prefix(std::string_view symbol, Numbers& values) {
  if (symbol == "-") map_one(values, std::negate{});
  if (symbol == "!")
    map_one(values, [](double x) { return std::isnan(x) ? x : static_cast<double>(x == 0); });
}

std::vector<Expression> constants_in(const Expression& list) {
  if (list.is_chain(":")) return constants_in_range(list);
  if (!list.is_call("c")) return {constant_of(list)};
  std::vector<Expression> listed;
  for (const Expression& item : list.arguments) {
    std::ranges::move(constants_in(item), std::back_inserter(listed));
    if (listed.size() > longest_expression) list.refuse("this list is too long");
  }
  return listed;
}

void ColumnNeeds::add(const Expression& expression, bool names_groups) {
  if (expression.kind == Expression::Kind::name) {
    expression.add_columns(demand_);
    if (!names_groups) valued_.insert(lowercase(expression.word));
    if (names_groups && std::ranges::count(demand_.ids, expression.word) == 0)
      demand_.ids.push_back(expression.word);
    return;
  }
  const std::vector<Expression>& arguments = expression.arguments;
  const bool matches =
      arguments.size() == 2 &&
      (expression.is_chain("==") || expression.is_chain("!=") || expression.is_chain("%in%"));
  for (std::size_t at = 0; at < arguments.size(); ++at)
    add(arguments[at], matches && is_text_but_no_date(arguments[1 - at]));
}

Demand ColumnNeeds::demand() const {
  Demand all = demand_;
  for (const std::string& name : all.ids) {
    if (valued_.contains(lowercase(name))) all.valued_ids.push_back(name);
  }
  return all;
}

void require_computable(const Expression& expression) {
  if (expression.kind == Expression::Kind::call) require_known_function(expression);
  if (expression.is_chain("~")) expression.refuse("~ has no meaning here");
  if (expression.is_chain(":"))
    expression.refuse(": has no value as a number; write * to multiply");
  for (const Expression& argument : expression.arguments) {
    if (expression.kind == Expression::Kind::chain && argument.joiner == "%in%") {
      constants_in(argument);
    } else {
      require_computable(argument);
    }
  }
}

}  // namespace weir
