#include "answer.hpp"
#include "json_text.hpp"

namespace weir::cli {
namespace {

void add_pairs(Json& object, const Eigenpairs& result, const Components* components) {
  object["entries"] = result.entries;
  if (components != nullptr) {
    object["rows"] = components->rows;
    object["dropped_rows"] = components->dropped_rows;
    object["total_variance"] = components->total_variance;
    object["ignored_columns"] = components->ignored_columns;
  }
  if (result.edges) object["edges"] = name_of(*result.edges);
  if (result.sketch_rows > 0) object["sketch_rows"] = result.sketch_rows;
  object["noise_floor"] = result.noise_floor;
  Json& pairs = object["pairs"] = Json::array();
  for (const Eigenpair& pair : result.pairs) {
    Json& row = pairs.emplace_back(Json{{"status", name_of(pair.status)}, {"value", nullptr}});
    if (pair.status == Status::unresolved) {
      row["memory_to_resolve"] = pair.memory_to_resolve;
    } else {
      row["value"] = pair.value;
      row["value_error"] = pair.value_error;
      if (components != nullptr)
        row["explained_variance"] = pair.value / components->total_variance;
      row["captured"] = pair.captured;
    }
    row["indices"] = pair.indices;
    row["weights"] = pair.weights;
    if (!pair.weights_imag.empty()) row["weights_imag"] = pair.weights_imag;
  }
}

void add_fit(Json& object, const Fit& fit) {
  object.update({{"target", fit.target},
                 {"rows", fit.rows},
                 {"dropped_rows", fit.dropped_rows},
                 {"rank", fit.rank}});
  for (const auto& [name, field] : fit_figures) object[name] = fit.*field;
  if (fit.clusters > 0) object["clusters"] = fit.clusters;
  if (fit.method != RegressionMethod::exact) {
    object.update({{"partitions", fit.partitions},
                   {"sketch_rows", fit.sketch_rows},
                   {"divergence", fit.divergence},
                   {"predicted_excess_loss", fit.predicted_excess_loss}});
  }
  for (const Level& level : fit.levels) {
    object["levels"].push_back({{"rows", level.rows},
                                {"samples", level.samples},
                                {"variance", level.variance},
                                {"cost", level.cost},
                                {"optimal_samples", level.optimal_samples}});
  }
  if (!fit.note.empty()) object["note"] = fit.note;
  Json& coefficients = object["coefficients"] = Json::array();
  for (const Coefficient& row : fit.coefficients) {
    Json& added = coefficients.emplace_back(Json{{"name", row.name}, {"estimate", row.estimate}});
    if (!std::isnan(row.estimate))
      added.update({{"std_error", row.std_error}, {"t", row.t}, {"p", row.p}});
  }
}

}  // namespace

std::string as_json(const Answer& answer) {
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  const Fit* const fit = std::get_if<Fit>(&answer.result);
  Json object{{"method", fit != nullptr ? name_of(fit->method) : pairs->method},
              {"complete", answer.complete}};
  if (answer.cut_off > 0) object["producers_cut_off"] = answer.cut_off;
  fit != nullptr ? add_fit(object, *fit)
                 : add_pairs(object, *pairs, std::get_if<Components>(&answer.result));
  return json_line(object);
}

}  // namespace weir::cli
