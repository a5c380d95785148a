#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/jobs/fit_text.hpp>
#include <weir/jobs/table_text.hpp>

#include "answer_files.hpp"
#include "charts.hpp"
#include "terminal.hpp"

namespace weir::cli {
namespace {

constexpr std::size_t coordinates_drawn = 12;

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 62em; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; margin-bottom: .2em } h2 { font-size: 1em; margin: 1.2em 0 .3em }
p { margin: .2em 0; color: #4a5568 } table { border-collapse: collapse; width: 100%; margin: .5em 0 }
td, th { padding: 1px 8px 1px 0; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
th { font-weight: 500; color: #4a5568; border-bottom: 1px solid #cbd2dc }
td:first-child, th:first-child { text-align: left; max-width: 16em; overflow: hidden; text-overflow: ellipsis }
td.plot { width: 50% } svg { display: block; width: 100%; height: 18px; overflow: visible }
.vectors { display: grid; grid-template-columns: repeat(auto-fill, minmax(18em, 1fr)); gap: 0 2em; font-size: 13px }
.bar { fill: #2b6cb0 } .negative { fill: #c05621 } .floor { fill: #e2e6ec }
.charts { display: flex; flex-wrap: wrap; gap: 0 2em } .charts section { flex: 1 1 20em }
svg.chart { height: auto; font-size: 11px } .dot { fill: #2b6cb0; fill-opacity: .35 } .curve { fill: none; stroke: #2b6cb0 }
code { overflow-wrap: anywhere }
.interval { stroke: #1c2430; stroke-width: 2 } .zero { stroke: #98a2b3 }
</style>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    html += std::string_view{"&<>\"'"}.find(letter) == std::string_view::npos
                ? std::string(1, letter)
                : fmt::format("&#{};", int{letter});
  }
  return html;
}

/// A horizontal scale that includes zero, drawn in one table cell.
class Axis {
 public:
  void include(double value) {
    if (!std::isfinite(value)) return;
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
  }

  [[nodiscard]] std::string band(double from, double to, std::string_view style, int inset) const {
    return fmt::format(R"(<rect class="{}" x="{:.2f}%" width="{:.2f}%" y="{}" height="{}"/>)",
                       style, at(std::min(from, to)), std::abs(at(to) - at(from)), inset,
                       18 - 2 * inset);
  }

  [[nodiscard]] std::string bar(double value) const {
    return band(0, value, value < 0 ? "negative" : "bar", 3);
  }

  [[nodiscard]] std::string interval(double centre, double half) const {
    if (!std::isfinite(half)) return {};
    return fmt::format(R"(<line class="interval" x1="{:.2f}%" x2="{:.2f}%" y1="9" y2="9"/>)",
                       at(centre - half), at(centre + half));
  }

  [[nodiscard]] std::string point(double value) const {
    return fmt::format(R"(<circle class="{}" cx="{:.2f}%" cy="9" r="4"/>)",
                       value < 0 ? "negative" : "bar", at(value));
  }

  [[nodiscard]] std::string cell(const std::string& shapes) const {
    return fmt::format(
        R"(<td class="plot"><svg>{0}<line class="zero" x1="{1:.2f}%" x2="{1:.2f}%" y1="-1" y2="19"/></svg></td>)",
        shapes, at(0));
  }

 private:
  [[nodiscard]] double at(double value) const {
    return high_ > low_ ? 100 * (std::clamp(value, low_, high_) - low_) / (high_ - low_) : 0;
  }

  double low_ = 0;
  double high_ = 0;
};

std::string vector_section(const Eigenpair& pair, std::string_view title, std::size_t number) {
  const std::size_t shown = std::min(coordinates_drawn, pair.indices.size());
  const auto weight = [&](std::size_t at) {
    return pair.weights_imag.empty() ? pair.weights[at]
                                     : std::hypot(pair.weights[at], pair.weights_imag[at]);
  };
  Axis axis;
  for (std::size_t at = 0; at < shown; ++at) axis.include(weight(at));
  std::string html = fmt::format("<section><h2>{} {}{}</h2><table>", title, number,
                                 pair.weights_imag.empty() ? "" : " (moduli)");
  for (std::size_t at = 0; at < shown; ++at)
    html += fmt::format("<tr><td>{}<td>{:.3f}{}\n", escaped(pair.indices[at]), weight(at),
                        axis.cell(axis.bar(weight(at))));
  return html + "</table></section>\n";
}

std::string chart_sections(const Answer& answer) {
  const Eigenpairs& result = *eigenpairs_of(answer);
  std::vector<Point> values;
  for (std::size_t at = 0; at < result.pairs.size(); ++at) {
    if (result.pairs[at].status != Status::unresolved)
      values.push_back({static_cast<double>(at + 1), result.pairs[at].value});
  }
  std::string html;
  if (values.size() > 1)
    html += "<section><h2>Scree plot</h2>" + line_chart(values, "pair", "value") + "</section>\n";
  std::vector<Point> points;
  std::string name = "pc";
  if (const auto* const components = std::get_if<Components>(&answer.result))
    points = components->preview;
  if (std::holds_alternative<Triplets>(answer.result) && result.vectors) {
    points = first_two(*result.vectors);
    for (Point& point : points)
      point = {point[0] * result.pairs[0].value, point[1] * result.pairs[1].value};
    name = "σu";
  }
  std::erase_if(points, [](const Point& point) { return !std::isfinite(point[0] + point[1]); });
  if (!points.empty())
    html += fmt::format("<section><h2>First scores of {} rows</h2>{}</section>\n",
                        grouped(points.size()), scatter_chart(points, name + '1', name + '2'));
  return "<div class=\"charts\">" + html + "</div>\n";
}

std::string provenance_lines(const Provenance& provenance) {
  constexpr std::size_t inputs_named = 20;
  const std::size_t count = provenance.inputs.size();
  std::string inputs = fmt::format(
      "{}", fmt::join(std::span{provenance.inputs}.first(std::min(count, inputs_named)), " "));
  if (count > inputs_named) inputs += fmt::format(" and {} more", grouped(count - inputs_named));
  return fmt::format("<p>Inputs: <code>{}</code></p>\n<p>Options: <code>weir {} {}</code></p>\n",
                     count == 0 ? "producers" : escaped(inputs), provenance.command,
                     escaped(fmt::format("{}", fmt::join(provenance.options, " "))));
}

std::string spectrum_sections(const Answer& answer) {
  const Eigenpairs& result = *eigenpairs_of(answer);
  Axis axis;
  const double noise = std::isfinite(result.noise_floor) ? result.noise_floor : 0;
  axis.include(noise);
  for (const Eigenpair& pair : result.pairs)
    axis.include(pair.value + std::copysign(pair.value_error, pair.value));
  const std::string floor = axis.band(-noise, noise, "floor", -1);
  std::string html =
      "<table><tr><th>rank<th>status<th>value<th>error<th>captured<th>spectrum; the noise floor is "
      "grey\n";
  std::string vectors;
  for (std::size_t at = 0; at < result.pairs.size(); ++at) {
    const Eigenpair& pair = result.pairs[at];
    html += fmt::format("<tr><td>{}<td>{}", rank_label(pair), name_of(pair.status));
    if (pair.status == Status::unresolved) {
      html += fmt::format("<td colspan=\"3\">{}\n", axis.cell(floor));
      continue;
    }
    html += fmt::format(
        "<td>{}<td>{}<td>{:.3f}{}\n", figure(pair.value), figure(pair.value_error, 2),
        pair.captured,
        axis.cell(floor + axis.bar(pair.value) + axis.interval(pair.value, pair.value_error)));
    const auto lists = lists_of(answer);
    const std::map<std::string_view, std::string_view> titles{{"", "Vector"},
                                                              {"left", "Left vector"},
                                                              {"right", "Right vector"},
                                                              {"sparse", "Sparse component"}};
    for (const auto& [name, list] : lists) {
      if (!name.empty() || lists.size() == 1)
        vectors += vector_section(list->pairs[at], titles.at(name), at + 1);
    }
  }
  return html + "</table>\n" + chart_sections(answer) + "<div class=\"vectors\">" + vectors +
         "</div>\n";
}

std::string coefficient_section(const Fit& fit) {
  std::string html = fmt::format(
      "<table><tr><th>coefficient<th>estimate<th>{}<th>p<th>each on its own scale, against zero\n",
      interval_heading(fit));
  for (const Coefficient& row : shown_coefficients(fit)) {
    html += "<tr><td>" + escaped(row.name);
    if (std::isnan(row.estimate)) {
      html += "<td>aliased\n";
      continue;
    }
    const double half = fit.critical_t * row.std_error;
    Axis axis;
    for (const double side : {-1.0, 1.0})
      axis.include(side * (std::abs(row.estimate) + (std::isfinite(half) ? half : 0)));
    html += fmt::format("<td>{}<td>{} to {}<td>{}{}\n", figure(row.estimate),
                        figure(row.estimate - half, 4), figure(row.estimate + half, 4),
                        figure(row.p, 2),
                        axis.cell(axis.interval(row.estimate, half) + axis.point(row.estimate)));
  }
  return html + "</table>\n";
}

}  // namespace

std::string as_page(const Answer& answer, const Provenance& provenance) {
  const std::string_view title =
      std::array{"Top eigenpairs", "Principal components", "Least squares", "Top singular triplets"}
          .at(answer.result.index());
  std::string html = fmt::format("{0}<title>weir: {1}</title>\n<h1>{1}</h1>\n", head, title);
  html += provenance_lines(provenance);
  for (const std::string& line : headline(answer)) html += "<p>" + escaped(line) + "</p>\n";
  for (const std::string& line : footnotes(answer, spell_option))
    html += "<p>" + escaped(line) + "</p>\n";
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  return html +
         (pairs != nullptr ? spectrum_sections(answer)
                           : coefficient_section(std::get<Fit>(answer.result))) +
         "</html>\n";
}

}  // namespace weir::cli
