#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/engine/memory.hpp>
#include <weir/jobs/fit_text.hpp>
#include <weir/jobs/table_text.hpp>

namespace weir {
namespace {

constexpr std::size_t wide_coefficients_shown = 20;
constexpr double least_shown_p = 2e-16;

std::string p_value(double p) { return p < least_shown_p ? "<2e-16" : figure(p, 3); }

/// "firm (500), year (20)"
std::string counted(std::span<const Groups> groupings) {
  std::vector<std::string> each;
  for (const Groups& groups : groupings)
    each.push_back(fmt::format("{} ({})", groups.name, grouped(groups.count)));
  return fmt::format("{}", fmt::join(each, ", "));
}

std::string level_table(const Fit& fit) {
  Cells levels{{"level", "rows", "samples", "variance", "cost", "optimal samples"}};
  for (const Level& level : fit.levels) {
    levels.push_back({std::to_string(levels.size() - 1), grouped(level.rows),
                      grouped(level.samples), figure(level.variance, 4), figure(level.cost, 3),
                      figure(level.optimal_samples, 3)});
  }
  return aligned(levels, "rrrrrr");
}

void add_figures_of_fit(const Fit& fit, std::vector<std::string>& lines) {
  lines.push_back(fmt::format("Residual standard error {} on {} degrees of freedom",
                              figure(fit.residual_std_error), figure(fit.degrees_of_freedom, 12)));
  lines.push_back(fmt::format("{}R-squared {}, adjusted {}{}; condition number {}",
                              fit.centred_r2 ? "" : "Uncentred ", figure(fit.r2),
                              figure(fit.adjusted_r2),
                              fit.effects.empty() ? "" : ", within " + figure(fit.within_r2),
                              figure(fit.condition_number, 3)));
  if (!std::isnan(fit.f))
    lines.push_back(fmt::format("F {}, p {}", figure(fit.f), p_value(fit.f_p)));
  for (const WaldTest& test : fit.tests) {
    if (std::isnan(test.f)) continue;
    std::string hypothesis = test.hypothesis;
    std::erase(hypothesis, '`');  // They would mark the name of an option.
    lines.push_back(fmt::format("Test of {}: F({}, {}) {}, p {}", hypothesis, test.restrictions,
                                figure(fit.test_degrees_of_freedom, 12), figure(test.f),
                                p_value(test.p)));
  }
  if (fit.rank < fit.coefficients.size()) {
    lines.push_back(fmt::format(
        "An aliased column is fully explained by {}those before it, and has no estimate.",
        fit.effects.empty() ? "" : "the effects and "));
  }
  if (fit.vcov == "hc1")
    lines.emplace_back("Standard errors and F are robust to unequal variances (HC1).");
  if (fit.clusters > 0)
    lines.push_back(fmt::format("Standard errors and F are robust to clusters by {}.",
                                counted(fit.cluster_ways)));
}

void add_figures_of_sketch(const Fit& fit, std::vector<std::string>& lines) {
  if (!std::isnan(fit.divergence))
    lines.push_back(fmt::format("Divergence of the partitions {} ({} if they are alike)",
                                figure(fit.divergence, 4), fit.rank));
  if (fit.refined) {
    lines.push_back(
        fmt::format("The estimates are exact. The standard errors come from the sketch, and are "
                    "off by about {}%.",
                    figure(100 * fit.std_error_accuracy, 1)));
    return;
  }
  lines.push_back(fmt::format(
      "Sketching is expected to add {} to the loss ({}%). The standard errors include that.",
      figure(fit.predicted_excess_loss, 4),
      figure(100 * fit.predicted_excess_loss / (fit.rss - fit.predicted_excess_loss), 2)));
}

}  // namespace

std::vector<std::string> fit_headline(const Fit& fit) {
  std::string method{name_of(fit.method)};
  if (fit.partitions > 0)
    method += fmt::format(", {} sketches of {} rows", fit.partitions, grouped(fit.sketch_rows));
  if (fit.refined) method += ", refined";
  if (fit.iterations > 0)
    method +=
        fmt::format(", in {} iteration{}", grouped(fit.iterations), fit.iterations > 1 ? "s" : "");
  if (fit.scratch_bytes > 0)
    method += fmt::format(", with {} of scratch", format_bytes(fit.scratch_bytes));
  const std::string& subject = fit.formula.empty() ? fit.target : fit.formula;
  std::vector lines{fmt::format("{}{}; {}", subject.empty() ? "" : subject + " on ",
                                rows_read(fit.rows, fit.dropped_rows), method)};
  if (!fit.effects.empty()) lines.push_back(fmt::format("Absorbed: {}.", counted(fit.effects)));
  if (fit.singletons > 0)
    lines.back() +=
        fmt::format(" Dropped for being alone in a group: {}.", grouped(fit.singletons));
  return lines;
}

std::vector<Coefficient> shown_coefficients(const Fit& fit) {
  if (fit.feature_ids.empty()) return fit.coefficients;
  std::vector<Coefficient> largest(std::min(wide_coefficients_shown, fit.coefficients.size()));
  const auto size = [](const Coefficient& row) {
    return std::isnan(row.estimate) ? -1 : std::abs(row.estimate);
  };
  std::ranges::partial_sort_copy(fit.coefficients, largest, std::greater{}, size, size);
  return largest;
}

std::string interval_heading(const Fit& fit) {
  return std::isnan(fit.confidence) ? "interval" : figure(100 * fit.confidence) + "% interval";
}

std::string fit_table(const Fit& fit) {
  Cells rows{{"", "estimate", "std. error", "t", "p", interval_heading(fit)}};
  for (const Coefficient& row : shown_coefficients(fit)) {
    if (std::isnan(row.estimate)) {
      rows.push_back({row.name, "aliased"});
      continue;
    }
    rows.push_back({row.name, figure(row.estimate, 8), figure(row.std_error, 5), figure(row.t, 4),
                    p_value(row.p),
                    std::isnan(row.low) ? "-" : figure(row.low, 5) + " to " + figure(row.high, 5)});
  }
  if (fit.vcov == "none") {
    for (auto& row : rows) row.resize(2);
  }
  return aligned(rows, "lrrrrr") + (fit.levels.empty() ? "" : '\n' + level_table(fit));
}

std::vector<std::string> fit_footnotes(const Fit& fit) {
  std::vector<std::string> lines;
  if (fit.vcov == "none") {
    lines.push_back(
        fmt::format("{}R-squared {}", fit.centred_r2 ? "" : "Uncentred ", figure(fit.r2)));
    lines.push_back(
        fmt::format("These are the largest of {} coefficients. So many have no standard errors.",
                    grouped(fit.coefficients.size())));
  } else if (!std::isnan(fit.rss)) {
    add_figures_of_fit(fit, lines);
    if (fit.method != RegressionMethod::exact) add_figures_of_sketch(fit, lines);
  }
  if (!fit.note.empty()) lines.push_back("Note: " + fit.note + ".");
  return lines;
}

}  // namespace weir
