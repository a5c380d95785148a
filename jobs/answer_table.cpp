#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/jobs/answer.hpp>
#include <weir/jobs/fit_text.hpp>
#include <weir/jobs/table_text.hpp>

namespace weir {
namespace {

constexpr std::size_t coordinates_shown = 4;
// Three decimals would say too little of a smaller one.
constexpr double least_plain_weight = 0.02;

std::string largest_coordinates(const Eigenpair& pair, std::size_t shown = coordinates_shown) {
  std::string text;
  for (std::size_t at = 0; at < std::min(shown, pair.indices.size()); ++at) {
    const double weight = pair.weights[at];
    text += fmt::format("{}{}: {}", at == 0 ? "" : ", ", pair.indices[at],
                        std::abs(pair.weights.front()) < least_plain_weight
                            ? figure(weight, 3)
                            : fmt::format("{:.3f}", weight));
    if (!pair.weights_imag.empty()) text += fmt::format("{:+.3f}i", pair.weights_imag[at]);
  }
  if (pair.indices.size() > shown)
    text += fmt::format(", and {} more", pair.indices.size() + pair.more_coordinates - shown);
  return text;
}

std::string value_cell(const Eigenpair& pair) {
  return figure(pair.value, pair.value_error < 1e-8 * std::abs(pair.value) ? 10 : 5);
}

/// The cells that follow a pair's rank and status, and their heading.
struct PairCells {
  std::vector<std::string> heading;
  std::string alignment;
  std::function<std::vector<std::string>(std::size_t)> of;
};

PairCells cells_of(const Answer& answer) {
  const Eigenpairs& result = *eigenpairs_of(answer);
  if (const auto* const triplets = std::get_if<Triplets>(&answer.result)) {
    return {
        {"value", "error", "largest rows", "largest columns"}, "rrll", [triplets](std::size_t at) {
          const Eigenpair& pair = triplets->pairs[at];
          return std::vector{value_cell(pair), figure(pair.value_error, 2),
                             largest_coordinates(pair, coordinates_shown / 2),
                             largest_coordinates(triplets->right.pairs[at], coordinates_shown / 2)};
        }};
  }
  const auto* const components = std::get_if<Components>(&answer.result);
  const auto with_share = [components](const Eigenpair& pair) {
    if (components == nullptr) return value_cell(pair);
    return fmt::format("{} ({:4.1f}%)", value_cell(pair),
                       100 * pair.value / components->total_variance);
  };
  if (components != nullptr && components->sparse) {
    return {{"whole variance", "error", "sparse variance", "largest sparse coordinates"},
            "rrrl",
            [=](std::size_t at) {
              const Eigenpair& pair = components->pairs[at];
              const Eigenpair& sparse = components->sparse->pairs[at];
              return std::vector{with_share(pair), figure(pair.value_error, 2), with_share(sparse),
                                 largest_coordinates(sparse)};
            }};
  }
  return {
      {components != nullptr ? "variance" : "value", "error", "captured", "largest coordinates"},
      "rrrl",
      [=, &result](std::size_t at) {
        const Eigenpair& pair = result.pairs[at];
        return std::vector{with_share(pair), figure(pair.value_error, 2),
                           fmt::format("{:.3f}", pair.captured), largest_coordinates(pair)};
      }};
}

std::string pair_table(const Answer& answer) {
  const PairCells cells = cells_of(answer);
  Cells rows{{"rank", "status"}};
  rows.back().insert(rows.back().end(), cells.heading.begin(), cells.heading.end());
  for (const Eigenpair& pair : eigenpairs_of(answer)->pairs) {
    const std::vector<std::string> own =
        pair.status == Status::unresolved ? std::vector<std::string>(cells.alignment.find('l'), "-")
                                          : cells.of(rows.size() - 1);
    rows.push_back({rank_label(pair), std::string{name_of(pair.status)}});
    rows.back().insert(rows.back().end(), own.begin(), own.end());
  }
  return aligned(rows, "rl" + cells.alignment);
}

void add_what_may_be_missing(const Eigenpairs& result, std::vector<std::string>& lines) {
  if (result.noise_floor == 0) return;
  const std::string floor = figure(result.noise_floor, 3);
  if (std::isinf(result.noise_floor)) {
    lines.emplace_back("The solve has not converged, so any value may be missing from this list.");
  } else if (result.lacks_ranks()) {
    lines.push_back(
        fmt::format("Values of size up to {} may be missing from this list, but no larger one "
                    "that belongs in it.",
                    floor));
  } else {
    lines.push_back(fmt::format("No value is missing before these. The noise floor is {}.", floor));
  }
  const auto is_unranked = [](const Eigenpair& pair) {
    return pair.status != Status::unresolved && pair.rank == 0;
  };
  if (std::ranges::any_of(result.pairs, is_unranked))
    lines.emplace_back("A pair with ? has no known rank: others may come before it.");
}

const char* reading_of_edges(Edges edges, bool bipartite) {
  if (bipartite) return "The two columns are different sets of vertices.";
  if (edges == Edges::simple) return "Each pair of vertices counts once.";
  return edges == Edges::once ? "Each edge is listed once: A = W + W'."
                              : "Edges are listed in both directions: A = W.";
}

std::string reading_of_matrix(const Triplets& triplets) {
  if (triplets.edge_list) return "Each line names a row and a column of the matrix.";
  if (triplets.right.order == 0)
    return fmt::format("The matrix has {} rows.", grouped(triplets.order));
  return fmt::format("The matrix is {} x {}.", grouped(triplets.order),
                     grouped(triplets.right.order));
}

std::string what_is_doubled(const Eigenpairs& result) {
  return fmt::format(
      "Counted twice: {} self-loops, and {} pairs that are listed in both directions. "
      "`edges=simple` counts each once.",
      grouped(result.self_loops), grouped(result.reciprocal_pairs));
}

std::string advice(const Eigenpairs& result) {
  const auto [memory, scratch] = result.exact_needs;
  std::string text =
      fmt::format("`method=auto` gives the exact answer with `memory={}`", format_bytes(memory));
  if (scratch > 0) text += fmt::format(", or with {} of `scratch`", format_bytes(scratch));
  return text + ".";
}

std::vector<std::string> pair_footnotes(const Eigenpairs& result) {
  std::vector<std::string> lines;
  add_what_may_be_missing(result, lines);
  if (result.exact_needs.memory > 0) lines.push_back(advice(result));
  std::vector<std::size_t> repeated;
  for (const Eigenpair& pair : result.pairs) {
    if (pair.repeated) repeated.push_back(pair.rank);
  }
  if (repeated.size() == 1)
    lines.push_back(fmt::format(
        "Pair {} has a repeated value, so its vector is one choice among many.", repeated.front()));
  if (repeated.size() > 1)
    lines.push_back(fmt::format(
        "Pairs {} have repeated eigenvalues, so their vectors are one choice among many.",
        fmt::join(repeated, ", ")));
  if (result.reciprocal_pairs + result.self_loops > 0) lines.push_back(what_is_doubled(result));
  if (!result.note.empty()) lines.push_back("Note: " + result.note + ".");
  return lines;
}

}  // namespace

std::string rank_label(const Eigenpair& pair) {
  if (pair.rank > 0) return std::to_string(pair.rank);
  return pair.status == Status::unresolved ? "-" : "?";
}

std::vector<std::string> headline(const Answer& answer) {
  std::vector<std::string> lines;
  if (const Eigenpairs* const result = eigenpairs_of(answer)) {
    const auto* const components = std::get_if<Components>(&answer.result);
    std::string method =
        result->method == "core" ? "heavy entries kept and the rest sketched" : result->method;
    if (result->proved) method = "proposed by the sketch, and proved on all entries";
    if (result->scratch_bytes > 0)
      method += fmt::format(", with {} of scratch", format_bytes(result->scratch_bytes));
    if (result->sketch_rows > 0 && !result->proved)
      method += fmt::format(", {} sketch rows", grouped(result->sketch_rows));
    lines.push_back(
        fmt::format("{}; {}",
                    components != nullptr
                        ? rows_read(components->rows, components->dropped_rows)
                        : grouped(result->entries) + (result->entries == 1 ? " entry" : " entries"),
                    method));
    if (result->subtracted_entries > 0)
      lines.back() += fmt::format("; {} were subtracted", grouped(result->subtracted_entries));
    if (result->edges) lines.emplace_back(reading_of_edges(*result->edges, result->bipartite));
    if (result->graph_operator == GraphOperator::normalized)
      lines.emplace_back("These are the pairs of D^-1/2 A D^-1/2, where D has the degrees.");
    if (result->graph_operator == GraphOperator::pagerank)
      lines.emplace_back(
          "This is PageRank. The vector sums to 1, and its errors to at most the one shown.");
    if (components != nullptr && components->variable_features > 0)
      lines.push_back(fmt::format("The {} most variable features are used.",
                                  grouped(components->variable_features)));
    if (const auto* const triplets = std::get_if<Triplets>(&answer.result))
      lines.push_back(reading_of_matrix(*triplets));
  } else {
    lines = fit_headline(std::get<Fit>(answer.result));
  }
  if (answer.cut_off > 0) lines.push_back(fmt::format("Producers cut off: {}.", answer.cut_off));
  if (!answer.complete) lines.emplace_back("Incomplete: this is the answer for the data so far.");
  return lines;
}

std::vector<std::string> footnotes(const Answer& answer, const SpellOption& spell) {
  const Eigenpairs* const result = eigenpairs_of(answer);
  std::vector<std::string> lines =
      result == nullptr ? fit_footnotes(std::get<Fit>(answer.result)) : pair_footnotes(*result);
  for (std::string& line : lines) line = spell_hints(line, spell);
  std::visit(
      [&](const auto& own) {
        if constexpr (requires { own.ignored_columns; }) {
          if (!own.ignored_columns.empty())
            lines.push_back(
                fmt::format("Text columns left out: {}", fmt::join(own.ignored_columns, ", ")));
        }
      },
      answer.result);
  if (answer.skipped_lines > 0)
    lines.push_back(fmt::format("Lines skipped as comments, titles, headers, totals or empty: {}.",
                                grouped(answer.skipped_lines)));
  return lines;
}

std::string as_table(const Answer& answer, const SpellOption& spell) {
  std::string text;
  for (const std::string& line : headline(answer)) text += printable(line) + '\n';
  if (const Fit* const fit = std::get_if<Fit>(&answer.result)) {
    if (!fit->coefficients.empty()) text += '\n' + fit_table(*fit);
  } else if (!eigenpairs_of(answer)->pairs.empty()) {
    text += '\n' + pair_table(answer);
  }
  const std::vector<std::string> notes = footnotes(answer, spell);
  if (!notes.empty()) text += '\n';
  for (const std::string& line : notes) text += printable(line) + '\n';
  return text;
}

}  // namespace weir
