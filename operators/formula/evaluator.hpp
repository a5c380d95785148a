#pragma once

#include <optional>

#include <weir/operators/formula/functions.hpp>
#include <weir/operators/rows/group_keys.hpp>

namespace weir {

/// Computes expressions for all rows of one batch of a table at once.
class Evaluator {
 public:
  explicit Evaluator(const Batch& table) : table_{table}, finder_{table.schema->columns} {}

  /// Throws a RecordError where a cell of text is needed as a number, and is none.
  [[nodiscard]] Numbers numbers(const Expression& expression) const;

  /// The column that the expression is no more than the name of. Throws an InputError with its
  /// place if there is none.
  [[nodiscard]] std::optional<ColumnView> column_of(const Expression& expression) const;

  [[nodiscard]] std::size_t rows() const { return table_.records(); }

 private:
  [[nodiscard]] std::optional<ColumnView> text_column_of(const Expression& expression) const;
  [[nodiscard]] Numbers of_call(const Expression& call) const;
  /// Whether it is a column of single precision.
  [[nodiscard]] bool is_single(const Expression& expression) const;
  [[nodiscard]] Numbers of_chain(const Expression& chain) const;
  [[nodiscard]] std::optional<Numbers> compare_text(const Expression& left,
                                                    const Expression& right) const;

  void require_dates_beside_dates(const Expression& side, const Expression& other) const;

  const Batch& table_;
  ColumnFinder finder_;
};

/// Of LIBSVM's rows, a table of the label and the features that `demand` names. Nothing if the
/// batch is a table already. Other rows are refused.
std::optional<Batch> sparse_as_table(const Batch& batch, const Demand& demand,
                                     const std::string& option);

}  // namespace weir
