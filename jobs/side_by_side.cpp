#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/io/writer.hpp>
#include <weir/jobs/answer.hpp>
#include <weir/jobs/table_text.hpp>

namespace weir {
namespace {

constexpr int digits_in_table = 4;
constexpr std::array significance_levels{0.05, 0.01, 0.001};
constexpr std::string_view legend =
    "Standard errors in brackets. * p < 0.05, ** p < 0.01, *** p < 0.001";

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view{"\\`*_[]<>|&~^$!#@"}.find(letter) != std::string_view::npos)
      escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string latex_text(std::string_view text) {
  static const std::map<char, std::string_view> commands{{'\\', "\\textbackslash{}"},
                                                         {'^', "\\textasciicircum{}"},
                                                         {'~', "\\textasciitilde{}"},
                                                         {'<', "\\textless{}"},
                                                         {'>', "\\textgreater{}"},
                                                         {'|', "\\textbar{}"},
                                                         {'[', "{[}"},
                                                         {'*', "{*}"},
                                                         {'`', "\\textasciigrave{}"}};
  std::string escaped;
  for (const char letter : printable(text)) {
    if (commands.contains(letter)) {
      escaped += commands.at(letter);
      continue;
    }
    if (std::string_view{"{}$&#_%"}.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string errors_of(const Fit& fit) {
  std::vector<std::string_view> names;
  for (const Groups& way : fit.cluster_ways) names.emplace_back(way.name);
  return names.empty() ? fit.vcov : fmt::format("by {}", fmt::join(names, " and "));
}

/// The cells of the table, in sections. Each row begins with its label, and in CSV with the name of
/// a statistic after that.
class ModelCells {
 public:
  ModelCells(std::span<const Answer> answers, TableStyle style) : answers_{answers}, style_{style} {
    std::size_t number = 0;
    sections.emplace_back();
    add(is_csv() ? "term" : "", "statistic",
        [&](const Fit&) { return fmt::format("({})", ++number); });
    add_figure("Target", "target", [&](const Fit& fit) { return text(fit.target); });
    sections.emplace_back();
    add_coefficients();
    sections.emplace_back();
    add_effects();
    add_whole_fits();
  }

  [[nodiscard]] std::string text(std::string_view plain) const {
    if (is_csv()) return csv_cell(plain);
    return style_ == TableStyle::md ? markdown_text(plain) : latex_text(plain);
  }

  std::vector<Cells> sections;

 private:
  using CellOf = std::function<std::string(const Fit&)>;

  [[nodiscard]] bool is_csv() const { return style_ == TableStyle::csv; }

  [[nodiscard]] std::string number(double value) const {
    if (std::isnan(value)) return "";
    return is_csv() ? fmt::format("{}", value) : fmt::format("{:#.{}g}", value, digits_in_table);
  }

  void add(const std::string& label, const std::string& statistic, const CellOf& cell_of) {
    std::vector<std::string>& row = sections.back().emplace_back(std::vector{label});
    if (is_csv()) row.push_back(statistic);
    for (const Answer& answer : answers_) row.push_back(cell_of(std::get<Fit>(answer.result)));
  }

  void add_figure(const std::string& label, const std::string& statistic, const CellOf& cell_of) {
    add(is_csv() ? "" : label, statistic, cell_of);
  }

  /// For each name in any of the fits' lists, by its first appearance, its item in each fit.
  template <typename Item>
  void each_name(std::vector<Item> Fit::* list,
                 const std::function<void(const std::string&,
                                          const std::map<const Fit*, const Item*>&)>& visit) {
    std::vector<std::string_view> order;
    std::map<std::string_view, std::map<const Fit*, const Item*>> items;
    for (const Answer& answer : answers_) {
      const Fit& fit = std::get<Fit>(answer.result);
      for (const Item& item : fit.*list) {
        if (!items.contains(item.name)) order.emplace_back(item.name);
        items[item.name][&fit] = &item;
      }
    }
    for (const std::string_view name : order) visit(text(name), items.at(name));
  }

  [[nodiscard]] std::string starred(const Coefficient& row) const {
    if (std::isnan(row.estimate)) return "aliased";
    const auto count =
        std::ranges::count_if(significance_levels, [&](double level) { return row.p < level; });
    const std::string stars(static_cast<std::size_t>(count), '*');
    if (style_ == TableStyle::md || stars.empty()) return number(row.estimate) + text(stars);
    return fmt::format("{}$^{{{}}}$", number(row.estimate), stars);
  }

  void add_coefficients() {
    each_name<Coefficient>(&Fit::coefficients, [&](const std::string& name, const auto& rows) {
      const auto add_row = [&](const std::string& label, const std::string& statistic,
                               const auto& cell_of) {
        add(label, statistic,
            [&](const Fit& fit) { return rows.contains(&fit) ? cell_of(*rows.at(&fit)) : ""; });
      };
      if (is_csv()) {
        add_row(name, "estimate", [&](const Coefficient& row) { return number(row.estimate); });
        add_row(name, "std_error", [&](const Coefficient& row) { return number(row.std_error); });
        add_row(name, "p", [&](const Coefficient& row) { return number(row.p); });
        return;
      }
      add_row(name, "", [&](const Coefficient& row) { return starred(row); });
      add_row("", "", [&](const Coefficient& row) {
        return std::isnan(row.std_error) ? "" : '(' + number(row.std_error) + ')';
      });
    });
  }

  [[nodiscard]] std::string count(std::uint64_t value) const {
    return is_csv() ? std::to_string(value) : grouped(value);
  }

  void add_effects() {
    each_name<Groups>(&Fit::effects, [&](const std::string& name, const auto& effects) {
      add(is_csv() ? name : "Effects of " + name, "groups", [&](const Fit& fit) {
        return effects.contains(&fit) ? count(effects.at(&fit)->count) : "";
      });
    });
  }

  void add_whole_fits() {
    const auto any = [&](const auto& holds) {
      return std::ranges::any_of(
          answers_, [&](const Answer& each) { return holds(std::get<Fit>(each.result)); });
    };
    const std::string r2 = style_ == TableStyle::tex ? "$R^2$" : "R²";
    add_figure("Standard errors", "vcov", [&](const Fit& fit) { return text(errors_of(fit)); });
    add_figure("Rows", "rows", [&](const Fit& fit) { return count(fit.rows); });
    add_figure(r2, "r2", [&](const Fit& fit) { return number(fit.r2); });
    if (any([](const Fit& fit) { return !fit.effects.empty(); }))
      add_figure("Within " + r2, "within_r2",
                 [&](const Fit& fit) { return number(fit.within_r2); });
    if (any([](const Fit& fit) { return fit.method != RegressionMethod::exact; }))
      add_figure("Method", "method",
                 [](const Fit& fit) { return std::string{name_of(fit.method)}; });
    if (!answers_.front().complete)
      add_figure("All data read", "complete", [](const Fit&) { return std::string{"no"}; });
  }

  std::span<const Answer> answers_;
  TableStyle style_;
};

std::string as_markdown(const ModelCells& cells, std::size_t fits) {
  std::string text;
  for (const Cells& section : cells.sections) {
    for (const auto& row : section) {
      const bool is_heading = text.empty();
      text += fmt::format("|{}{} |\n", row.front().empty() ? "" : " ", fmt::join(row, " | "));
      if (is_heading)
        text +=
            fmt::format("| --- | {} |\n", fmt::join(std::vector<std::string>(fits, "---:"), " | "));
    }
  }
  return fmt::format("{}\n{}\n", text, cells.text(legend));
}

std::string as_latex(const ModelCells& cells, std::size_t fits) {
  std::string text = fmt::format("\\begin{{tabular}}{{l{}}}\n\\hline\n", std::string(fits, 'c'));
  for (const Cells& section : cells.sections) {
    for (const auto& row : section) text += fmt::format("{} \\\\\n", fmt::join(row, " & "));
    text += "\\hline\n";
  }
  return fmt::format("{}\\multicolumn{{{}}}{{l}}{{\\footnotesize {}}} \\\\\n\\end{{tabular}}\n",
                     text, fits + 1, cells.text(legend));
}

}  // namespace

TableStyle table_style_of(const std::string& path) {
  const std::string extension = lowercase(std::filesystem::path{path}.extension().string());
  for (const std::string_view word : choices(TableStyle{})) {
    if (extension == fmt::format(".{}", word)) return parse_choice<TableStyle>(word);
  }
  throw OptionError{"the name for `table` must end in .md, .tex or .csv"};
}

std::string side_by_side(std::span<const Answer> fits, TableStyle style) {
  const auto is_fit = [](const Answer& answer) {
    return std::holds_alternative<Fit>(answer.result);
  };
  if (fits.empty() || !std::ranges::all_of(fits, is_fit)) throw OptionError{"`table` needs fits"};
  const ModelCells cells{fits, style};
  if (style == TableStyle::md) return as_markdown(cells, fits.size());
  if (style == TableStyle::tex) return as_latex(cells, fits.size());
  std::string text;
  for (const Cells& section : cells.sections) {
    for (const auto& row : section) text += fmt::format("{}\n", fmt::join(row, ","));
  }
  return text;
}

}  // namespace weir
