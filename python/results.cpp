#include "results.hpp"

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "session.hpp"

namespace weir::python {
namespace {

namespace py = pybind11;

py::list to_list(const std::vector<std::string>& texts) {
  py::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
}

py::dict to_dict(const Figures& figures) {
  py::dict fields;
  for (const Figure& figure : figures) {
    const auto convert = []<typename T>(const T& value) -> py::object {
      if constexpr (std::is_same_v<T, std::string>) {
        return to_str(value);
      } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
        return to_list(value);
      } else {
        return py::cast(value);
      }
    };
    fields[py::str{figure.name}] = std::visit(convert, figure.value);
  }
  return fields;
}

py::array weights_of(const Eigenpair& pair) {
  if (pair.weights_imag.empty())
    return py::array_t<double>{std::ssize(pair.weights), pair.weights.data()};
  py::array_t<std::complex<double>> weights{std::ssize(pair.weights)};
  for (std::size_t at = 0; at < pair.weights.size(); ++at)
    weights.mutable_data()[at] = {pair.weights[at], pair.weights_imag[at]};
  return weights;
}

template <typename Number>
py::array as_array(const WholeVectors& vectors) {
  py::array_t<Number, py::array::f_style> array{{vectors.rows(), vectors.columns()}};
  Number* next = array.mutable_data();
  for (std::size_t column = 0; column < vectors.columns(); ++column) {
    vectors.each_value(column, [&](std::span<const std::complex<double>> values) {
      if constexpr (std::is_same_v<Number, double>) {
        next = std::ranges::transform(values, next, [](auto value) { return value.real(); }).out;
      } else {
        next = std::ranges::copy(values, next).out;
      }
    });
  }
  return array;
}

/// "vectors" comes with "vector_ids" and "vector_names", and "left" with "left_ids" and so on.
void add_array(const WholeVectors& vectors, const std::string& name, const py::dict& fields) {
  py::array_t<std::uint64_t> ids{static_cast<py::ssize_t>(vectors.rows())};
  std::uint64_t* next = ids.mutable_data();
  py::list indices;
  vectors.each_row([&](std::uint64_t id, std::string_view index) {
    *next++ = id;
    if (vectors.named()) indices.append(to_str(index));
  });
  const std::string stem = name.ends_with('s') ? name.substr(0, name.size() - 1) : name;
  fields[py::str{stem + "_ids"}] = ids;
  if (vectors.named()) fields[py::str{stem + "_names"}] = indices;
  fields[py::str{name}] =
      vectors.complex() ? as_array<std::complex<double>>(vectors) : as_array<double>(vectors);
}

void add_coordinates(const Eigenpair& pair, const py::dict& fields) {
  fields["ids"] = py::array_t<std::uint64_t>{std::ssize(pair.ids), pair.ids.data()};
  fields["weights"] = weights_of(pair);
  // Millions of strings are made only for a caller who looks at them.
  fields["_spell"] = py::cpp_function{[indices = pair.indices] { return to_list(indices); }};
}

py::list list_pairs(const Eigenpairs& result, const Answer& answer) {
  py::list pairs;
  for (std::size_t number = 0; number < result.pairs.size(); ++number) {
    const py::dict fields = to_dict(figures_of(number, answer));
    for (const auto& [name, list] : lists_of(answer)) {
      const py::dict own = to_dict(figures_of(number, name, *list));
      add_coordinates(list->pairs[number], own);
      if (name.empty()) {
        fields.attr("update")(own);
      } else {
        fields[py::str{name}] = own;
      }
    }
    pairs.append(fields);
  }
  return pairs;
}

void add_fit(const Fit& fit, const py::dict& fields) {
  for (const auto& [name, list] : lists_of(fit)) {
    py::list rows;
    for (const Figures& row : list) rows.append(to_dict(row));
    fields[py::str{name}] = rows;
  }
  const auto count = std::ssize(fit.coefficients);
  if (!fit.covariance.empty())
    fields["covariance"] = py::array_t<double>{{count, count}, fit.covariance.data()};
  py::array_t<double> estimates{count};
  std::ranges::transform(fit.coefficients, estimates.mutable_data(), &Coefficient::estimate);
  fields["estimates"] = estimates;
  // Millions of objects are made only for a caller who looks at them.
  fields["_list"] = py::cpp_function{[coefficients = fit.coefficients] {
    py::list rows;
    for (const Coefficient& row : coefficients) rows.append(to_dict(figures_of(row)));
    return rows;
  }};
}

}  // namespace

py::str to_str(std::string_view text) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

py::dict to_python(const Answer& answer) {
  const py::dict fields = to_dict(figures_of(answer, spell_keyword));
  fields["_table"] = to_str(as_table(answer, spell_keyword));
  if (const Eigenpairs* const pairs = eigenpairs_of(answer)) {
    fields["pairs"] = list_pairs(*pairs, answer);
    // NumPy gets a copy, so that no scratch is held for as long as the result lives.
    for (const auto& [name, list] : lists_of(answer)) {
      if (list->vectors)
        add_array(*list->vectors, name.empty() ? "vectors" : std::string{name}, fields);
    }
    const auto* const components = std::get_if<Components>(&answer.result);
    if (components != nullptr && components->scores)
      add_array(*components->scores, "scores", fields);
  } else {
    add_fit(std::get<Fit>(answer.result), fields);
  }
  return fields;
}

}  // namespace weir::python
