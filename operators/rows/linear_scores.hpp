#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include <weir/engine/sketch.hpp>
#include <weir/operators/rows/numbering.hpp>
#include <weir/operators/rows/preprocessing.hpp>

namespace weir {

/// Some linear functions of a row: a regression's fitted value, or component scores.
struct LinearScores {
  struct Term {
    std::string column;             ///< Its name in a table, or its id in sparse rows.
    double centre = 0;              ///< Subtracted before weighing.
    std::vector<double> weights{};  ///< One for each function.
    /// For a text column, the weights of each level instead.
    std::map<std::string, std::vector<double>> levels{};
    double limit = std::numeric_limits<double>::infinity();  ///< On the size of a centred value.
    std::string times{};  ///< A numeric column that the weights of a level are multiplied by.
  };

  std::vector<std::string> names;
  /// One for each name, and perhaps a last for a condition: a function that must be within ±1, or
  /// else the row has no scores.
  std::vector<double> constants;
  std::vector<Term> terms{};
  Numbering numbering{};  ///< Of the ids in the terms.
  Preprocessing preprocessing{};
  /// A sparse row has no scores either if it has a feature that is no term.
  bool needs_known_features = false;
  std::function<void()> on_undefined{};  ///< Called for each row that fails one of these.
  /// If it is not 0, an array with more columns than this is an error.
  std::size_t most_unnamed_columns = 0;
};

/// Puts scores in the place of rows. Rows that come from a file of entries keep their id in a first
/// column, "row", since rows without entries are not listed.
class ScoreTable {
 public:
  explicit ScoreTable(const std::vector<std::string>& names);

  /// `scores(record)` points to one for each name.
  void replace_rows(Batch& batch, const std::function<const double*(std::size_t)>& scores) const;

 private:
  std::shared_ptr<const Schema> plain_;
  std::shared_ptr<const Schema> numbered_;
};

/// Replaces each row by its scores.
Operator score_rows(LinearScores scores);

}  // namespace weir
