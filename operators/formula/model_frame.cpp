#include <algorithm>
#include <cmath>
#include <limits>

#include <weir/operators/formula/evaluator.hpp>
#include <weir/operators/formula/model_frame.hpp>

namespace weir {
namespace {

constexpr double absent_value = std::numeric_limits<double>::quiet_NaN();

/// The values of a factor, as places among its levels.
struct Codes {
  Numbers of_rows;
  std::vector<std::string> levels{};
};

/// Numbers the values in the order in which they come, and names each by the first row that has it.
template <typename NameOf>
Codes coded(Numbers values, const NameOf& name_of) {
  Codes codes{std::move(values)};
  KeyIndex known;
  for (double& value : codes.of_rows) {
    if (std::isnan(value)) continue;
    const std::uint32_t code = known.insert(key_bits(value + 0.0));
    if (code == codes.levels.size()) codes.levels.push_back(name_of(value));
    value = code;
  }
  return codes;
}

/// A column as it is stored, or else the finite values of the expression.
class Values {
 public:
  Values(const Evaluator& evaluator, const Expression& expression)
      : stored_{evaluator.column_of(expression)}, computed_column_{expression.spelled()} {
    if (stored_) return;
    computed_ = evaluator.numbers(expression);
    for (double& value : computed_) value = std::isfinite(value) ? value : absent_value;
  }

  [[nodiscard]] ColumnView view() const {
    return stored_.value_or(ColumnView{computed_, computed_column_});
  }

 private:
  std::optional<ColumnView> stored_;
  Column computed_column_;
  Numbers computed_;
};

Codes codes_of(const ColumnView& column) {
  Numbers values(column.rows);
  for (std::size_t row = 0; row < column.rows; ++row) values[row] = column[row];
  if (column.is_text()) {
    return coded(std::move(values), [&](double code) {
      return level_name(column.levels[static_cast<std::size_t>(code)]);
    });
  }
  Numbers keys(column.rows);
  keys_of(column, keys);  // It refuses numbers that are too long to be levels.
  return coded(std::move(values),
               [&](double value) { return level_name(value, *column.described); });
}

Codes crossed(Codes first, const Codes& second) {
  const std::size_t count = second.levels.size();
  for (std::size_t row = 0; row < first.of_rows.size(); ++row)
    first.of_rows[row] = first.of_rows[row] * static_cast<double>(count) + second.of_rows[row];
  return coded(std::move(first.of_rows), [&](double both) {
    const auto pair = static_cast<std::size_t>(both);
    return first.levels[pair / count] + between_levels + second.levels[pair % count];
  });
}

/// Fills the columns of a frame from left to right.
class FrameWriter {
 public:
  FrameWriter(const Evaluator& evaluator, Batch& frame)
      : evaluator_{evaluator}, frame_{frame}, width_{frame.schema->columns.size()} {
    frame.values.resize(evaluator.rows() * width_);
  }

  void add_number(const Expression& expression) {
    const std::optional<ColumnView> column = evaluator_.column_of(expression);
    if (column && !column->is_text()) {
      put(*column);
    } else {
      put(evaluator_.numbers(expression));
    }
  }

  void add_term(const Formula::Term& term, std::span<const TermPart> parts) {
    if (parts.empty() && term.parts.size() == 1) {
      add_number(term.parts.front().value);
      return;
    }
    std::optional<Codes> codes;
    std::optional<Numbers> product;
    for (std::size_t at = 0; at < term.parts.size(); ++at) {
      const Expression& value = term.parts[at].value;
      if (!parts.empty() && parts[at].coding != TermPart::Coding::number) {
        Codes own = codes_of(Values{evaluator_, value}.view());
        codes = codes ? crossed(*std::move(codes), own) : std::move(own);
      } else if (product) {
        apply_operator("*", *product, evaluator_.numbers(value));
      } else {
        product = evaluator_.numbers(value);
      }
    }
    if (codes) {
      frame_.levels.resize(width_);
      frame_.levels[filled_] = std::move(codes->levels);
      put(codes->of_rows);
    }
    if (product) put(*product);
  }

  void add_keys(const Formula::Grouping& grouping) {
    Numbers keys(evaluator_.rows());
    keys_of(Values{evaluator_, grouping.parts.front()}.view(), keys);
    for (const Expression& part : std::span{grouping.parts}.subspan(1)) {
      Numbers others(keys.size());
      keys_of(Values{evaluator_, part}.view(), others);
      std::ranges::transform(keys, others, keys.begin(), combined_key);
    }
    put(keys);
  }

  [[nodiscard]] bool is_finite() const { return not_finite_ == 0; }

 private:
  template <typename Source>
  void put(const Source& values) {
    double* const out = frame_.values.data();
    const std::size_t rows = evaluator_.rows();
    for (std::size_t row = 0; row < rows; ++row) {
      const bool finite = std::isfinite(values[row]);
      out[row * width_ + filled_] = finite ? values[row] : absent_value;
      not_finite_ += finite ? 0 : 1;
    }
    ++filled_;
  }

  const Evaluator& evaluator_;
  Batch& frame_;
  std::size_t width_;
  std::size_t filled_ = 0;
  std::size_t not_finite_ = 0;
};

/// A column that is passed on keeps its origin and its rounding.
Column numeric_column(const Evaluator& evaluator, const Expression& value,
                      const std::string& name) {
  const std::optional<ColumnView> column = evaluator.column_of(value);
  if (!column || column->is_text()) return {name};
  return {
      .name = name, .origin = column->described->origin, .rounding = column->described->rounding};
}

bool is_truth(const Expression& value) {
  if (value.kind == Expression::Kind::brackets || value.is_call("I"))
    return is_truth(value.arguments.front());
  if (value.kind != Expression::Kind::chain)
    return value.is_call("is.na") || (value.kind == Expression::Kind::prefix && value.word == "!");
  const std::string& last = value.arguments.back().joiner;
  return is_comparison(last) || last == "&" || last == "|" || last == "%in%";
}

/// Only then does fixest take truth values for factors, as R always does. Those of i() do not
/// count.
bool has_plain_factor(const Evaluator& evaluator, const Formula& formula) {
  return std::ranges::any_of(formula.terms, [&](const Formula::Term& term) {
    return !term.name.starts_with("i(") &&
           std::ranges::any_of(term.parts, [&](const Formula::Part& part) {
             const std::optional<ColumnView> column = evaluator.column_of(part.value);
             return part.is_factor || (column && column->is_factor());
           });
  });
}

/// Nothing unless one is a factor. As in R, without an intercept the first keeps all its levels.
std::vector<TermPart> coded_parts(const Evaluator& evaluator, const Formula::Term& term,
                                  bool splits_truths, bool& spans_constant) {
  std::vector<TermPart> parts;
  bool has_factor = false;
  for (const Formula::Part& given : term.parts) {
    TermPart& part = parts.emplace_back(TermPart{given.name});
    const std::optional<ColumnView> column = evaluator.column_of(given.value);
    part.is_text = column && column->is_factor();
    // As a factor that loses a level, a truth value would give the column that it is as a number.
    const bool splits =
        splits_truths && is_truth(given.value) && !(given.has_margin && spans_constant);
    if (!given.is_factor && !part.is_text && !splits) continue;
    has_factor = true;
    if (column) part.level_order = column->described->level_order;
    part.references = given.references.value_or(part.references);
    const bool loses_first =
        !given.references && std::exchange(spans_constant, true) && given.has_margin;
    part.coding = loses_first ? TermPart::Coding::all_but_first : TermPart::Coding::all_but_named;
  }
  return has_factor ? parts : std::vector<TermPart>{};
}

}  // namespace

Expression column_named(const std::string& option, const std::string& name) {
  return {.kind = Expression::Kind::name,
          .word = name,
          .wording = std::make_shared<const Wording>(Wording{option, name})};
}

ModelFrame::ModelFrame(Formula formula, Extras extras)
    : formula_{std::move(formula)}, extras_{std::move(extras)} {
  ColumnNeeds needs;
  if (extras_.target) needs.add(formula_.target);
  for (const Formula::Term& term : formula_.terms) {
    for (const Formula::Part& part : term.parts) needs.add(part.value, part.is_factor);
  }
  for (const Formula::Grouping& grouping : extras_.groupings) {
    for (const Expression& part : grouping.parts) needs.add(part, true);
  }
  if (!extras_.weights.empty())
    needs.add(weights_.emplace(column_named("weights", extras_.weights)));
  demand_ = needs.demand();
  demand_.records = Records::rows;
}

std::shared_ptr<const ModelFrame::Shape> ModelFrame::shape_for(const Batch& table) const {
  if (auto known = shape_.for_rows(*table.schema)) return known;
  const Evaluator evaluator{table};
  const auto shape = std::make_shared<Shape>(Shape{table.schema});
  Schema frame{
      .input = table.schema->input, .layout = Layout::table, .typing = table.schema->typing};
  std::vector<Column>& columns = frame.columns;
  if (extras_.target) {
    columns.push_back(numeric_column(evaluator, formula_.target, formula_.target.spelled()));
  } else {
    columns.push_back({spare_column});
  }
  const bool splits_truths = has_plain_factor(evaluator, formula_);
  bool spans_constant = formula_.intercept;
  for (const Formula::Term& term : formula_.terms) {
    const auto& parts =
        shape->terms.emplace_back(coded_parts(evaluator, term, splits_truths, spans_constant));
    if (parts.empty() && term.parts.size() == 1) {
      columns.push_back(numeric_column(evaluator, term.parts.front().value, term.name));
    } else {
      columns.push_back({.name = term.name, .categorical = !parts.empty()});
    }
    if (std::ranges::count(parts, TermPart::Coding::number, &TermPart::coding) > 0)
      columns.push_back({name_of_multiplier(term.name)});
  }
  for (const Formula::Grouping& grouping : extras_.groupings)
    columns.push_back({name_of_keys(grouping.name)});
  if (weights_) columns.push_back(numeric_column(evaluator, *weights_, extras_.weights));
  shape->frame = std::make_shared<const Schema>(std::move(frame));
  shape_.set(shape);
  return shape;
}

std::shared_ptr<const ModelFrame::Shape> ModelFrame::apply(const Batch& batch, Batch& frame) const {
  const std::optional<Batch> of_sparse = sparse_as_table(batch, demand_, "formula");
  const Batch& table = of_sparse ? *of_sparse : batch;
  const std::shared_ptr<const Shape> shape = shape_for(table);
  frame.clear();
  frame.schema = shape->frame;
  frame.input = batch.input;
  frame.first_record = batch.first_record;
  frame.last = batch.last;
  const Evaluator evaluator{table};
  FrameWriter writer{evaluator, frame};
  writer.add_number(extras_.target ? formula_.target : Expression{});
  for (std::size_t at = 0; at < formula_.terms.size(); ++at)
    writer.add_term(formula_.terms[at], shape->terms[at]);
  for (const Formula::Grouping& grouping : extras_.groupings) writer.add_keys(grouping);
  if (weights_) writer.add_number(*weights_);
  frame.finite = writer.is_finite();
  return shape;
}

}  // namespace weir
