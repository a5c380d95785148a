#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include <fmt/format.h>

#include <weir/engine/dates.hpp>
#include <weir/engine/error.hpp>
#include <weir/operators/formula/evaluator.hpp>
#include <weir/operators/rows/row_binding.hpp>

namespace weir {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

// A date that is compared with less was not meant in seconds: it is a year, 20200131 or 2020-01-31.
constexpr double least_meant_seconds = 1e8;

/// A number, a truth value or a date in seconds, as a numeric column would hold it.
std::optional<double> value_in(std::string_view text, ValueSpelling spelling = {}) {
  std::string plain{text.substr(text.starts_with('+') ? 1 : 0)};
  if (spelling.point != '.' && plain.find('.') == std::string::npos)
    std::ranges::replace(plain, spelling.point, '.');
  if (const auto number = whole_text_number(plain)) return number;
  const auto instant = parse_instant(text, spelling.dates);
  if (!instant) return truth_in(text);
  return static_cast<double>(instant->seconds) + instant->fraction;
}

bool is_date(std::string_view text) {
  return !whole_text_number(text) && parse_instant(text, DateOrder::unknown);
}

template <typename OfLevel>
Numbers by_level(const ColumnView& column, const OfLevel& of_level, double if_missing = no_value) {
  std::vector<double> results;
  for (const std::string& level : column.levels) results.push_back(of_level(level));
  Numbers values(column.rows);
  for (std::size_t row = 0; row < column.rows; ++row) {
    const double code = column[row];
    values[row] = std::isnan(code) ? if_missing : results.at(static_cast<std::size_t>(code));
  }
  return values;
}

Numbers values_of(const ColumnView& column) {
  if (!column.is_text()) {
    Numbers values(column.rows);
    for (std::size_t row = 0; row < column.rows; ++row)
      values[row] = column[row] + column.described->origin;
    return values;
  }
  const ValueSpelling spelling = column.described->spelling.value_or(ValueSpelling{});
  Numbers values = by_level(column, [&](const std::string& level) {
    return value_in(level, spelling).value_or(no_value);
  });
  for (std::size_t row = 0; row < column.rows; ++row) {
    if (!std::isnan(values[row]) || std::isnan(column[row])) continue;
    throw RecordError{row, fmt::format("column {} holds {}, where a number or a date is needed",
                                       quote(column.described->name), quote(column.level_at(row)))};
  }
  return values;
}

/// Negative, zero or positive. Texts that name one group, as "7" and "7.0" do, are equal.
double order_of(std::string_view left, std::string_view right) {
  const auto a = value_in(left);
  const auto b = value_in(right);
  if (level_name(left) == level_name(right)) return 0;
  if (a && b && *a != *b) return *a - *b;
  // Two spellings of a date are one day, but 007 need not be 7.
  if (a && b && !whole_text_number(left)) return 0;
  return composed(left).compare(composed(right));
}

bool is_long_number(const Expression& constant) {
  return constant.word.find_first_not_of("-0123456789") == std::string::npos &&
         std::abs(value_in(constant.word).value_or(0)) >= longest_exact_id;
}

/// In single precision, 0.3 is stored as 0.30000001. Gives such values as they were meant.
void restore_singles(Numbers& values, double meant) {
  constexpr double largest = std::numeric_limits<float>::max();
  if (std::abs(meant) <= largest)
    std::ranges::replace(values, double{static_cast<float>(meant)}, meant);
}

// A double would take its neighbours for the same. Text is let through while the values beside it
// are short, since a column of ids turns to text where they are not.
void require_distinct_number(const Expression& constant, const Numbers& beside = {}) {
  const auto is_long = [](double value) { return std::abs(value) >= longest_exact_id; };
  if (!is_long_number(constant)) return;
  if (constant.kind == Expression::Kind::text && std::ranges::none_of(beside, is_long)) return;
  constant.refuse(
      "this is too long to match as a number; put it in quotes, and name the column in "
      "`categorical`");
}

bool is_constant(const Expression& expression) {
  return expression.kind == Expression::Kind::number || expression.kind == Expression::Kind::text;
}

double value_of_constant(const Expression& constant) {
  if (constant.kind == Expression::Kind::number) return constant.number;
  if (const auto value = value_in(constant.word)) return *value;
  constant.refuse("this text stands beside numbers, but is neither a number nor a date");
}

/// No number equals it. A column of ids may be numbers in one batch, and text in the next.
bool is_mere_text(const Expression& constant) {
  return constant.kind == Expression::Kind::text && !value_in(constant.word);
}

void require_meant_as_seconds(const Expression& bound, double value) {
  const bool is_quoted_date = bound.kind == Expression::Kind::text && is_date(bound.word);
  if (!is_quoted_date && std::abs(value) < least_meant_seconds && value != 0)
    bound.refuse("this is compared with dates; write a whole date in quotes, as \"2020-01-31\"");
}

bool names_no_column(const Expression& expression) {
  Demand named;
  expression.add_columns(named);
  return named.columns.empty();
}

void keep_members(Numbers& values, bool is_single, const Expression& list) {
  std::set<double> members;
  bool has_missing = false;
  for (const Expression& constant : constants_in(list)) {
    require_distinct_number(constant, values);
    if (is_mere_text(constant)) continue;
    const double member = value_of_constant(constant);
    has_missing |= std::isnan(member);
    if (is_single) restore_singles(values, member);
    if (!std::isnan(member)) members.insert(member);
  }
  for (double& value : values)
    value = static_cast<double>(std::isnan(value) ? has_missing : members.contains(value));
}

Numbers members_of_text(const ColumnView& column, const Expression& list) {
  std::set<std::string> names;
  std::set<double> numbers;
  bool has_missing = false;
  for (const Expression& constant : constants_in(list)) {
    if (constant.kind == Expression::Kind::text) {
      names.insert(level_name(constant.word));
    } else if (std::isnan(constant.number)) {
      has_missing = true;
    } else {
      require_distinct_number(constant);
      numbers.insert(constant.number);
    }
  }
  const auto is_member = [&](const std::string& level) {
    const auto number = whole_text_number(level);
    return names.contains(level_name(level)) || (number && numbers.contains(*number)) ? 1.0 : 0.0;
  };
  return by_level(column, is_member, has_missing ? 1 : 0);
}

}  // namespace

std::optional<ColumnView> Evaluator::column_of(const Expression& expression) const {
  if (expression.kind == Expression::Kind::brackets || expression.is_call("I"))
    return column_of(expression.arguments.front());
  if (expression.kind != Expression::Kind::name) return std::nullopt;
  try {
    return ColumnView{table_, finder_.find(expression.word)};
  } catch (const InputError& error) {
    throw InputError{expression.place() + ": " + error.what()};
  }
}

std::optional<ColumnView> Evaluator::text_column_of(const Expression& expression) const {
  const std::optional<ColumnView> column = column_of(expression);
  return column && column->is_text() ? column : std::nullopt;
}

Numbers Evaluator::numbers(const Expression& expression) const {
  if (const auto column = column_of(expression)) return values_of(*column);
  if (is_constant(expression)) return Numbers(rows(), value_of_constant(expression));
  if (expression.kind == Expression::Kind::call) return of_call(expression);
  if (expression.kind == Expression::Kind::chain) return of_chain(expression);
  Numbers values = numbers(expression.arguments.front());
  apply_prefix(expression.word, values);
  return values;
}

Numbers Evaluator::of_call(const Expression& call) const {
  const auto text = text_column_of(call.arguments.front());
  if (text && call.word == "is.na") return by_level(*text, [](const std::string&) { return 0; }, 1);
  std::vector<Numbers> arguments;
  for (const Expression& argument : call.arguments) {
    arguments.push_back(numbers(argument));
    // Those that take any number are applied to two at a time, which bounds the memory.
    if (arguments.size() < 2 || call.arguments.size() <= 3) continue;
    apply_function(call.word, arguments);
    arguments.pop_back();
  }
  apply_function(call.word, arguments);
  return std::move(arguments.front());
}

/// Nothing unless it compares a column of text with text, or tests one for being a number.
std::optional<Numbers> Evaluator::compare_text(const Expression& left,
                                               const Expression& right) const {
  const auto first = text_column_of(left);
  const auto second = text_column_of(right);
  if (!first && !second) return std::nullopt;
  const bool tests_equality = right.joiner == "==" || right.joiner == "!=";
  const Expression& other = first ? right : left;
  const ColumnView& column = first ? *first : *second;
  const bool by_value = other.kind == Expression::Kind::text && is_date(other.word) &&
                        (!tests_equality || !column.is_factor());
  if (by_value ||
      (!column.is_factor() && (!tests_equality || other.kind != Expression::Kind::text)))
    return std::nullopt;
  Numbers order;
  if (first && second) {
    for (std::size_t row = 0; row < rows(); ++row) {
      order.push_back(std::isunordered((*first)[row], (*second)[row])
                          ? no_value
                          : order_of(first->level_at(row), second->level_at(row)));
    }
  } else if (other.kind == Expression::Kind::text) {
    order = by_level(column, [&](const std::string& level) {
      return first ? order_of(level, other.word) : order_of(other.word, level);
    });
  } else if (other.kind == Expression::Kind::number && tests_equality) {
    require_distinct_number(other);
    order = by_level(column, [&](const std::string& level) {
      return whole_text_number(level).value_or(other.number + 1) - other.number;
    });
  } else {
    return std::nullopt;
  }
  apply_operator(right.joiner, order, Numbers(rows(), 0));
  return order;
}

void Evaluator::require_dates_beside_dates(const Expression& side, const Expression& other) const {
  const std::optional<ColumnView> column = column_of(side);
  if (!column || !column->described->instants || rows() == 0) return;
  if (names_no_column(other)) require_meant_as_seconds(other, numbers(other).front());
}

bool Evaluator::is_single(const Expression& expression) const {
  const std::optional<ColumnView> column = column_of(expression);
  return column && column->described->rounding > 0;
}

Numbers Evaluator::of_chain(const Expression& chain) const {
  const Expression& first = chain.arguments[0];
  const Expression& second = chain.arguments[1];
  if (is_comparison(second.joiner)) {
    require_dates_beside_dates(first, second);
    require_dates_beside_dates(second, first);
    if (auto compared = compare_text(first, second)) return *std::move(compared);
    if (second.joiner == "==" || second.joiner == "!=") {
      const auto require_distinct = [&](const Expression& side, const Expression& other) {
        if (is_constant(side) && !is_mere_text(other) && is_long_number(side))
          require_distinct_number(side, numbers(other));
      };
      require_distinct(first, second);
      require_distinct(second, first);
      if (is_mere_text(first) != is_mere_text(second)) {
        Numbers values = numbers(is_mere_text(first) ? second : first);
        apply_operator(second.joiner, values,
                       Numbers(rows(), std::numeric_limits<double>::infinity()));
        return values;
      }
    }
  }
  const bool tests_members = second.joiner == "%in%";
  auto text = tests_members ? text_column_of(first) : std::nullopt;
  const std::optional<ColumnView> column = tests_members ? column_of(first) : std::nullopt;
  if (column && column->described->instants) {
    text.reset();
    for (const Expression& member : constants_in(second))
      require_meant_as_seconds(member, value_of_constant(member));
  }
  Numbers values = text ? members_of_text(*text, second) : numbers(first);
  for (const Expression& argument : std::span{chain.arguments}.subspan(text ? 2 : 1)) {
    if (argument.joiner == "%in%") {
      keep_members(values, is_single(first), argument);
      continue;
    }
    Numbers others = numbers(argument);
    if (&argument == &second && is_comparison(second.joiner) && rows() > 0) {
      if (is_single(first) && names_no_column(second)) restore_singles(values, others.front());
      if (is_single(second) && names_no_column(first)) restore_singles(others, values.front());
    }
    apply_operator(argument.joiner, values, others);
  }
  return values;
}

std::optional<Batch> sparse_as_table(const Batch& batch, const Demand& demand,
                                     const std::string& option) {
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::table) return std::nullopt;
  if (!schema.labelled)
    throw OptionError{fmt::format("`{}` needs a table, or the rows of LIBSVM", option)};
  Schema table{.input = schema.input, .layout = Layout::table, .columns = {{label_name}}};
  KeyIndex ids;
  std::vector<std::vector<std::size_t>> columns_by_id;
  for (const std::string& name : demand.columns) {
    if (name == label_name) continue;
    const std::uint32_t place = ids.insert(Numbering::of(schema).id_of(name));
    columns_by_id.resize(ids.size());
    columns_by_id[place].push_back(table.columns.size());
    table.columns.push_back({name});
  }
  const std::size_t width = table.columns.size();
  Batch named;
  named.schema = std::make_shared<const Schema>(std::move(table));
  named.values.assign(width * batch.records(), 0);
  for (std::size_t record = 0; record < batch.records(); ++record) {
    named.values[record * width] = batch.values[record];
    for (const Entry& entry : batch.sparse_row(record)) {
      const std::uint32_t place = ids.find(entry.column);
      if (place == KeyIndex::absent) continue;
      for (const std::size_t column : columns_by_id[place])
        named.values[record * width + column] += entry.value;
    }
  }
  return named;
}

}  // namespace weir
