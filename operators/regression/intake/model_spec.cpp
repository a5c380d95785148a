#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/regression/intake/model_spec.hpp>

namespace weir {
namespace {

/// "firm, state^year". Any name may stand as it is, but for one with a comma, which needs
/// backquotes. Only with a formula does ^ combine columns.
std::vector<Formula::Grouping> cluster_groupings(const std::string& text, bool combines) {
  std::vector<Formula::Grouping> groupings;
  if (text.empty()) return groupings;
  Formula::Grouping grouping;
  std::string name;
  bool quoted = false;
  for (const char letter : text + ',') {
    if (letter == '`') {
      quoted = !quoted;
    } else if (quoted || (letter != ',' && (letter != '^' || !combines))) {
      if (letter != ' ' || !name.empty()) name += letter;
    } else {
      name.erase(name.find_last_not_of(' ') + 1);
      if (name.empty()) throw OptionError{"`cluster` lacks a name beside a comma"};
      grouping.name += (grouping.name.empty() ? "" : "^") + name;
      grouping.parts.push_back(column_named("cluster", std::exchange(name, {})));
      if (letter == ',') groupings.push_back(std::exchange(grouping, {}));
    }
  }
  if (quoted) throw OptionError{"`cluster` has a backquote that is not closed"};
  if (groupings.size() > most_cluster_ways)
    throw OptionError{fmt::format("`cluster` takes up to {} columns", most_cluster_ways)};
  return groupings;
}

std::string cause_to_keep_rows(const ModelSpec& spec, const RegressionOptions& options) {
  if (spec.effects > 1) return "absorbing several effects";
  if (spec.effects == 1 && spec.robust) return "a robust error beside an absorbed effect";
  if (spec.clusters.size() > 1) return "clustering by several columns";
  if (options.vcov == Vcov::hc1) return "`vcov=hc1`";
  return options.refine ? "`refine=true`" : "";
}

}  // namespace

ModelSpec::ModelSpec(const RegressionOptions& options) : intercept{options.intercept} {
  std::optional<Formula> formula;
  if (!options.formula.empty()) {
    formula.emplace(options.formula);
    intercept = formula->intercept;
    groupings = formula->effects;
    effects = groupings.size();
  }
  for (Formula::Grouping& cluster : cluster_groupings(options.cluster, formula.has_value())) {
    const auto known = std::ranges::find(groupings, cluster.name, &Formula::Grouping::name);
    const auto place = static_cast<std::size_t>(known - groupings.begin());
    if (std::ranges::count(clusters, place) > 0)
      throw OptionError{"`cluster` names " + quote(cluster.name) + " twice"};
    clusters.push_back(place);
    if (known == groupings.end()) groupings.push_back(std::move(cluster));
  }
  robust = !clusters.empty() || options.vcov != Vcov::iid;
  needs_rows = cause_to_keep_rows(*this, options);
  if (effects > 0 && options.method != RegressionMethod::exact)
    throw OptionError{"effects can be absorbed only with `method=exact`"};
  if (formula)
    frame.emplace(*std::move(formula),
                  ModelFrame::Extras{.weights = options.weights, .groupings = groupings});
}

std::vector<std::string> ModelSpec::group_columns() const {
  std::vector<std::string> names;
  names.reserve(groupings.size());
  for (const Formula::Grouping& grouping : groupings)
    names.push_back(frame ? ModelFrame::name_of_keys(grouping.name) : grouping.name);
  return names;
}

}  // namespace weir
