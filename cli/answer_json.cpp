#include "answer_files.hpp"
#include "json_text.hpp"
#include "terminal.hpp"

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

Json to_object(const Figures& figures) {
  Json object = Json::object();
  for (const Figure& figure : figures) {
    if (!figure.applies) continue;
    Json& slot = object[std::string{figure.name}];
    const auto put = [&]<typename T>(const T& value) {
      if constexpr (!std::is_same_v<T, std::monostate>) slot = value;
    };
    std::visit(put, figure.value);
  }
  return object;
}

void write_coordinate_lists(const Eigenpairs& list, std::size_t number, TextFile& out) {
  write_list(list, number, "indices", [](const Coordinate& each) { return each.index; }, out);
  write_list(
      list, number, "weights", [](const Coordinate& each) { return each.weight.real(); }, out);
  if (!list.pairs[number].weights_imag.empty())
    write_list(
        list, number, "weights_imag", [](const Coordinate& each) { return each.weight.imag(); },
        out);
}

void write_pairs(const Json& object, const Eigenpairs& result, const Answer& answer,
                 TextFile& out) {
  out.print("{},\"pairs\":[", left_open(object));
  for (std::size_t number = 0; number < result.pairs.size(); ++number) {
    out.print("{}{}", number > 0 ? "," : "", left_open(to_object(figures_of(number, answer))));
    for (const auto& [name, list] : lists_of(answer)) {
      const std::string figures = left_open(to_object(figures_of(number, name, *list))).substr(1);
      if (!name.empty() && result.pairs[number].status == Status::unresolved) continue;
      if (name.empty()) {
        out.print("{}{}", figures.empty() ? "" : ",", figures);
      } else {
        out.print(",\"{}\":{{{}", name, figures);
      }
      write_coordinate_lists(*list, number, out);
      if (!name.empty()) out.print("}}");
    }
    out.print("}}");
  }
  out.print("]}}\n");
}

/// There may be millions of coefficients, so they go out one by one.
void write_fit(Json& object, const Fit& fit, TextFile& out) {
  for (const auto& [name, list] : lists_of(fit)) {
    for (const Figures& row : list) object[std::string{name}].push_back(to_object(row));
  }
  out.print("{},\"coefficients\":[", left_open(object));
  const std::size_t count = fit.coefficients.size();
  for (std::size_t at = 0; at < count; ++at)
    out.print("{}{}}}", at > 0 ? "," : "", left_open(to_object(figures_of(fit.coefficients[at]))));
  if (!fit.covariance.empty()) out.print("],\"covariance\":[");
  for (std::size_t first = 0; first < fit.covariance.size(); first += count) {
    const Json row = std::span{fit.covariance}.subspan(first, count);
    out.print("{}{}]", first > 0 ? "," : "", left_open(row));
  }
  out.print("]}}\n");
}

}  // namespace

void write_json(const Answer& answer, TextFile& out) {
  Json object = to_object(figures_of(answer, spell_option));
  if (const Eigenpairs* const pairs = eigenpairs_of(answer)) {
    write_pairs(object, *pairs, answer, out);
    return;
  }
  write_fit(object, std::get<Fit>(answer.result), out);
}

}  // namespace weir::cli
