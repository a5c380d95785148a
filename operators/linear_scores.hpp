#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/sketch.hpp>

namespace weir {

/// Some linear functions of a row: a regression's fitted value, or component scores.
struct LinearScores {
  struct Term {
    std::string column;                 ///< Its name in a table.
    std::optional<std::uint64_t> id{};  ///< Its id in sparse rows. By default, "x3" or "3" says.
    double centre = 0;                  ///< Subtracted before weighing.
    std::vector<double> weights{};      ///< One for each function.
    /// For a text column, the weights of each level instead.
    std::map<std::string, std::vector<double>> levels{};
  };

  std::vector<std::string> names;
  /// One for each name, and perhaps a last for a condition: a function that must be within ±1, or
  /// else the row has no scores.
  std::vector<double> constants;
  std::vector<Term> terms{};
  std::function<void()> on_undefined{};  ///< Called for each row that fails the condition.
};

/// Replaces each row by its scores. Rows that come from a file of entries keep their id in a
/// first column, "row", since rows without entries are not listed.
Operator score_rows(LinearScores scores);

}  // namespace weir
