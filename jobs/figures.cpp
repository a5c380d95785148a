#include <cmath>

#include <weir/jobs/answer.hpp>

// Each field of a result is named here, and nowhere else.
namespace weir {
namespace {

template <typename T>
Figure::Value or_null(bool known, const T& value) {
  return known ? Figure::Value{value} : std::monostate{};
}

Figure if_any(std::string_view name, std::uint64_t count) { return {name, count, count > 0}; }

Figure note_of(const std::string& note, const SpellOption& spell) {
  return {"note", spell_hints(note, spell), !note.empty()};
}

Figures of_pairs(const Eigenpairs& pairs, const SpellOption& spell) {
  const bool doubled = pairs.edges == Edges::once && !pairs.bipartite;
  return {{"entries", pairs.entries},
          if_any("subtracted_entries", pairs.subtracted_entries),
          {"edges",
           or_null(pairs.edges.has_value(), std::string{name_of(pairs.edges.value_or(Edges{}))}),
           pairs.edges.has_value()},
          {"operator", std::string{name_of(pairs.graph_operator)},
           pairs.graph_operator != GraphOperator::adjacency},
          {"reciprocal_pairs", pairs.reciprocal_pairs, doubled},
          {"self_loops", pairs.self_loops, doubled},
          {"bipartite", pairs.bipartite, pairs.bipartite},
          if_any("sketch_rows", pairs.sketch_rows),
          {"noise_floor", pairs.noise_floor},
          {"scratch_bytes", pairs.scratch_bytes},
          if_any("memory_for_exact", pairs.exact_needs.memory),
          if_any("scratch_for_exact", pairs.exact_needs.scratch),
          {"proved", pairs.proved, pairs.proved},
          {"interrupted", pairs.interrupted, pairs.interrupted},
          note_of(pairs.note, spell)};
}

Figures of_components(const Components& components) {
  return {{"rows", components.rows},
          {"dropped_rows", components.dropped_rows},
          {"total_variance", components.total_variance},
          if_any("variable_features", components.variable_features),
          {"ignored_columns", components.ignored_columns}};
}

Figures of_triplets(const Triplets& triplets) {
  return {if_any("rows", triplets.order),
          if_any("columns", triplets.right.order),
          {"edge_list", triplets.edge_list, triplets.edge_list},
          {"ignored_columns", triplets.ignored_columns, !triplets.ignored_columns.empty()}};
}

Figures of_fit(const Fit& fit, const SpellOption& spell) {
  const bool sketched = fit.method != RegressionMethod::exact;
  const bool absorbs = !fit.effects.empty();
  return {{"formula", fit.formula, !fit.formula.empty()},
          {"target", fit.target},
          {"rows", fit.rows},
          {"dropped_rows", fit.dropped_rows},
          {"singletons", fit.singletons, absorbs},
          {"rank", fit.rank},
          {"rss", fit.rss},
          {"r2", fit.r2},
          {"adjusted_r2", fit.adjusted_r2},
          {"within_r2", fit.within_r2, absorbs},
          {"residual_std_error", fit.residual_std_error},
          {"degrees_of_freedom", fit.degrees_of_freedom},
          {"test_degrees_of_freedom", fit.test_degrees_of_freedom},
          {"f", fit.f},
          {"f_p", fit.f_p},
          {"condition_number", fit.condition_number},
          {"centred_r2", fit.centred_r2},
          {"vcov", fit.vcov},
          {"confidence", fit.confidence},
          if_any("clusters", fit.clusters),
          if_any("iterations", fit.iterations),
          {"scratch_bytes", fit.scratch_bytes},
          {"refined", fit.refined, fit.refined},
          {"std_error_accuracy", fit.std_error_accuracy, fit.refined},
          {"partitions", fit.partitions, sketched},
          {"sketch_rows", fit.sketch_rows, sketched},
          {"divergence", fit.divergence, sketched},
          {"predicted_excess_loss", fit.predicted_excess_loss, sketched},
          note_of(fit.note, spell)};
}

}  // namespace

Figures figures_of(const Answer& answer, const SpellOption& spell) {
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  const Fit* const fit = std::get_if<Fit>(&answer.result);
  Figures all{{"method", fit != nullptr ? std::string{name_of(fit->method)} : pairs->method},
              {"complete", answer.complete},
              if_any("producers_cut_off", answer.cut_off),
              if_any("skipped_lines", answer.skipped_lines)};
  const auto append = [&](const Figures& more) { all.insert(all.end(), more.begin(), more.end()); };
  if (const auto* const components = std::get_if<Components>(&answer.result))
    append(of_components(*components));
  if (const auto* const triplets = std::get_if<Triplets>(&answer.result))
    append(of_triplets(*triplets));
  append(fit != nullptr ? of_fit(*fit, spell) : of_pairs(*pairs, spell));
  return all;
}

std::vector<std::pair<std::string_view, const Eigenpairs*>> lists_of(const Answer& answer) {
  if (const auto* const triplets = std::get_if<Triplets>(&answer.result))
    return {{"left", triplets}, {"right", &triplets->right}};
  const auto* const components = std::get_if<Components>(&answer.result);
  if (components != nullptr && components->sparse)
    return {{"", components}, {"sparse", &*components->sparse}};
  return {{"", eigenpairs_of(answer)}};
}

Figures figures_of(std::size_t number, std::string_view list_name, const Eigenpairs& list) {
  const Eigenpair& pair = list.pairs.at(number);
  const bool resolved = pair.status != Status::unresolved;
  if (list_name == "sparse") return {{"variance", or_null(resolved, pair.value)}};
  return {{"captured", pair.captured, resolved}};
}

Figures figures_of(std::size_t number, const Answer& answer) {
  const Eigenpair& pair = eigenpairs_of(answer)->pairs.at(number);
  const bool resolved = pair.status != Status::unresolved;
  Figures all{{"status", std::string{name_of(pair.status)}},
              {"rank", or_null(pair.rank > 0, pair.rank)},
              {"value", or_null(resolved, pair.value)},
              {"value_error", or_null(resolved, pair.value_error), resolved},
              {"repeated", pair.repeated, pair.repeated},
              if_any("memory_to_resolve", pair.memory_to_resolve)};
  if (const auto* const components = std::get_if<Components>(&answer.result)) {
    const double variance =
        components->sparse ? components->sparse->pairs.at(number).value : pair.value;
    all.push_back(
        {"explained_variance", or_null(resolved, variance / components->total_variance), resolved});
  }
  return all;
}

Figures figures_of(const Coefficient& coefficient) {
  const bool estimated = !std::isnan(coefficient.estimate);
  return {{"name", coefficient.name},
          {"estimate", coefficient.estimate},
          {"std_error", coefficient.std_error, estimated},
          {"t", coefficient.t, estimated},
          {"p", coefficient.p, estimated},
          {"ci_low", coefficient.low, !std::isnan(coefficient.low)},
          {"ci_high", coefficient.high, !std::isnan(coefficient.high)}};
}

Figures figures_of(const Groups& groups) {
  return {{"name", groups.name}, {"groups", groups.count}};
}

Figures figures_of(const WaldTest& test) {
  return {{"hypothesis", test.hypothesis},
          {"restrictions", test.restrictions},
          {"f", test.f},
          {"p", test.p}};
}

std::vector<std::pair<std::string_view, std::vector<Figures>>> lists_of(const Fit& fit) {
  const auto listed = [](const auto& rows) {
    std::vector<Figures> list;
    list.reserve(rows.size());
    for (const auto& row : rows) list.push_back(figures_of(row));
    return list;
  };
  return {{"levels", listed(fit.levels)},
          {"effects", listed(fit.effects)},
          {"cluster_ways", listed(fit.cluster_ways)},
          {"tests", listed(fit.tests)}};
}

Figures figures_of(const Level& level) {
  return {{"rows", level.rows},
          {"samples", level.samples},
          {"variance", level.variance},
          {"cost", level.cost},
          {"optimal_samples", level.optimal_samples}};
}

}  // namespace weir
