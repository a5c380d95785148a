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

/// The eigenpairs of an answer of `eigs`, `svd` or `pca`, or null.
inline const Eigenpairs* eigenpairs_of(const Answer& answer) {
  if (const auto* components = std::get_if<Components>(&answer.result)) return components;
  if (const auto* triplets = std::get_if<Triplets>(&answer.result)) return triplets;
  return std::get_if<Eigenpairs>(&answer.result);
}

/// The vectors that belong to each pair, by the name under which JSON and Python list their
/// coordinates. Those of the pair itself have an empty name.
std::vector<std::pair<std::string_view, const Eigenpairs*>> lists_of(const Answer& answer);

/// A field of an answer, by the name that JSON and Python give it.
struct Figure {
  using Value = std::variant<std::monostate, bool, std::uint64_t, double, std::string,
                             std::vector<std::string>>;

  std::string_view name;
  Value value;
  bool applies = true;  ///< Otherwise JSON leaves it out.
};
using Figures = std::vector<Figure>;

/// All but the pairs, the lists and the covariance of a fit, and the coordinates of a pair.
Figures figures_of(const Answer& answer, const SpellOption& spell);
Figures figures_of(std::size_t pair, const Answer& answer);
Figures figures_of(std::size_t pair, std::string_view list_name, const Eigenpairs& list);
Figures figures_of(const Coefficient& coefficient);
Figures figures_of(const Level& level);
Figures figures_of(const Groups& groups);
Figures figures_of(const WaldTest& test);

/// The short lists of a fit, by their names: its levels, effects, ways to cluster and tests.
std::vector<std::pair<std::string_view, std::vector<Figures>>> lists_of(const Fit& fit);

/// For people to read. It ends in a line break.
std::string as_table(const Answer& answer, const SpellOption& spell);

/// The lines above and below that table.
std::vector<std::string> headline(const Answer& answer);
std::vector<std::string> footnotes(const Answer& answer, const SpellOption& spell);

/// The fits as the columns of one table, in Markdown, LaTeX or CSV.
enum class TableStyle : std::uint8_t { md, tex, csv };
constexpr auto choices(TableStyle /*tag*/) { return words("md", "tex", "csv"); }
std::string side_by_side(std::span<const Answer> fits, TableStyle style);

/// By the extension. Throws an OptionError for any other.
TableStyle table_style_of(const std::string& path);

/// The pair's rank, or a mark that it has none.
std::string rank_label(const Eigenpair& pair);

}  // namespace weir
