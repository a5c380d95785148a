#pragma once

#include <weir/operators/formula/formula.hpp>
#include <weir/operators/formula/term_part.hpp>
#include <weir/operators/rows/row_binding.hpp>

namespace weir {

/// The operator of a formula. It makes a table with the target and a column for each term, whose
/// rows are those of the batch. A term with factors is a column of text, with one more for the
/// numbers that they are multiplied by. A value that is not finite is missing.
class ModelFrame {
 public:
  struct Extras {
    bool target = true;
    std::string weights{};
    std::vector<Formula::Grouping> groupings{};  ///< Each gives a column of keys.
  };

  /// What the types of the columns make of the terms.
  struct Shape {
    [[nodiscard]] const Schema& schema() const { return *input; }

    std::shared_ptr<const Schema> input;
    std::shared_ptr<const Schema> frame;
    std::vector<std::vector<TermPart>> terms;  ///< One without factors has no parts.
  };

  ModelFrame(Formula formula, Extras extras);

  /// It takes the place of the target, and holds zeros.
  static constexpr const char* spare_column = "(no target)";

  static std::string name_of_multiplier(const std::string& term) { return "(numbers of) " + term; }
  static std::string name_of_keys(const std::string& grouping) { return "(group) " + grouping; }

  [[nodiscard]] const Formula& formula() const { return formula_; }
  [[nodiscard]] const Demand& demand() const { return demand_; }

  /// Any thread may call it.
  std::shared_ptr<const Shape> apply(const Batch& batch, Batch& frame) const;

 private:
  [[nodiscard]] std::shared_ptr<const Shape> shape_for(const Batch& table) const;

  Formula formula_;
  Extras extras_;
  std::optional<Expression> weights_;
  Demand demand_;
  mutable Published<Shape> shape_;
};

/// An expression that only names a column, as that option does.
Expression column_named(const std::string& option, const std::string& name);

}  // namespace weir
