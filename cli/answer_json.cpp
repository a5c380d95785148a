#include "answer.hpp"
#include "json_text.hpp"

namespace weir::cli {
namespace {

/// An object that further fields can follow.
std::string left_open(const Json& object) {
  const std::string line = json_line(object);
  return line.substr(0, line.size() - 2);
}

/// Coordinates go out a few at a time, since all of them need not fit in memory.
void write_list(const Eigenpairs& result, std::size_t number, std::string_view name,
                const std::function<Json(const Coordinate&)>& field, TextFile& out) {
  constexpr std::size_t at_once = 1024;
  Json items = Json::array();
  std::string_view separator;
  const auto flush = [&] {
    if (items.empty()) return;
    out.print("{}{}", std::exchange(separator, ","), std::string_view{left_open(items)}.substr(1));
    items.clear();
  };
  out.print(",\"{}\":[", name);
  each_coordinate(result, number, name == "indices", [&](const Coordinate& coordinate) {
    items.push_back(field(coordinate));
    if (items.size() == at_once) flush();
  });
  flush();
  out.print("]");
}

void write_pairs(Json& object, const Eigenpairs& result, const Components* components,
                 TextFile& out) {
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
  object["scratch_bytes"] = result.scratch_bytes;
  if (result.exact_needs.memory > 0) object["memory_for_exact"] = result.exact_needs.memory;
  if (result.exact_needs.scratch > 0) object["scratch_for_exact"] = result.exact_needs.scratch;
  if (result.proved) object["proved"] = true;
  if (result.interrupted) object["interrupted"] = true;
  if (!result.note.empty()) object["note"] = result.note;
  out.print("{},\"pairs\":[", left_open(object));
  for (std::size_t number = 0; number < result.pairs.size(); ++number) {
    const Eigenpair& pair = result.pairs[number];
    Json row{{"status", name_of(pair.status)}, {"rank", nullptr}, {"value", nullptr}};
    if (pair.rank > 0) row["rank"] = pair.rank;
    if (pair.status == Status::unresolved) {
      if (pair.memory_to_resolve > 0) row["memory_to_resolve"] = pair.memory_to_resolve;
    } else {
      row["value"] = pair.value;
      row["value_error"] = pair.value_error;
      if (components != nullptr)
        row["explained_variance"] = pair.value / components->total_variance;
      row["captured"] = pair.captured;
    }
    out.print("{}{}", number > 0 ? "," : "", left_open(row));
    write_list(result, number, "indices", [](const Coordinate& each) { return each.index; }, out);
    write_list(
        result, number, "weights", [](const Coordinate& each) { return each.weight.real(); }, out);
    if (!pair.weights_imag.empty())
      write_list(
          result, number, "weights_imag", [](const Coordinate& each) { return each.weight.imag(); },
          out);
    out.print("}}");
  }
  out.print("]}}\n");
}

void add_fit(Json& object, const Fit& fit) {
  object.update({{"target", fit.target},
                 {"rows", fit.rows},
                 {"dropped_rows", fit.dropped_rows},
                 {"rank", fit.rank}});
  for (const auto& [name, field] : fit_figures) object[name] = fit.*field;
  object["centred_r2"] = fit.centred_r2;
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

void write_json(const Answer& answer, TextFile& out) {
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  const Fit* const fit = std::get_if<Fit>(&answer.result);
  Json object{{"method", fit != nullptr ? name_of(fit->method) : pairs->method},
              {"complete", answer.complete}};
  if (answer.cut_off > 0) object["producers_cut_off"] = answer.cut_off;
  if (fit == nullptr) {
    write_pairs(object, *pairs, std::get_if<Components>(&answer.result), out);
    return;
  }
  add_fit(object, *fit);
  out.print("{}", json_line(object));
}

}  // namespace weir::cli
