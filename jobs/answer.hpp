#pragma once

#include <string>
#include <variant>
#include <vector>

#include <weir/engine/hints.hpp>
#include <weir/operators/analysis.hpp>

namespace weir {

struct Answer {
  Result result;
  bool complete = true;
  std::uint64_t cut_off = 0;        ///< Producers whose data stops early.
  std::uint64_t skipped_lines = 0;  ///< Comments, titles, repeated headers, totals and empty lines.
};

/// The eigenpairs of an answer of `eigs` or `pca`, or null.
inline const Eigenpairs* eigenpairs_of(const Answer& answer) {
  if (const auto* components = std::get_if<Components>(&answer.result)) return components;
  return std::get_if<Eigenpairs>(&answer.result);
}

/// A field of an answer, by the name that JSON and Python give it.
struct Figure {
  using Value = std::variant<std::monostate, bool, std::uint64_t, double, std::string,
                             std::vector<std::string>>;

  std::string_view name;
  Value value;
  bool applies = true;  ///< Otherwise JSON leaves it out.
};
using Figures = std::vector<Figure>;

/// All but the pairs, coefficients and levels, and the coordinates of a pair.
Figures figures_of(const Answer& answer, const SpellOption& spell);
Figures figures_of(const Eigenpair& pair, const Answer& answer);
Figures figures_of(const Coefficient& coefficient);
Figures figures_of(const Level& level);

/// For people to read. It ends in a line break.
std::string as_table(const Answer& answer, const SpellOption& spell);

/// The lines above and below that table.
std::vector<std::string> headline(const Answer& answer);
std::vector<std::string> footnotes(const Answer& answer, const SpellOption& spell);

/// The pair's rank, or a mark that it has none.
std::string rank_label(const Eigenpair& pair);

}  // namespace weir
