#include "results.hpp"

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/fit.hpp>

namespace weir::python {
namespace {

namespace py = pybind11;

/// Shows the named attributes.
template <typename Class>
void add_repr(Class& bound, std::vector<const char*> names) {
  bound.def("__repr__", [names = std::move(names)](const py::object& self) {
    std::string text;
    for (const char* const name : names)
      text.append(text.empty() ? "" : ", ")
          .append(name)
          .append("=")
          .append(py::repr(self.attr(name)));
    return py::str{"{}({})"}.format(py::type::of(self).attr("__name__"), text);
  });
}

template <typename Items, typename Value>
auto array_of(const Items& items, const Value& value) {
  py::array_t<std::decay_t<decltype(value(0))>> array{std::ssize(items)};
  for (std::size_t at = 0; at < items.size(); ++at) array.mutable_data()[at] = value(at);
  return array;
}

auto if_resolved(double Eigenpair::* field) {
  return [field](const Eigenpair& pair) {
    return pair.status == Status::unresolved ? std::nullopt : std::optional{pair.*field};
  };
}

void bind_pairs(py::module_& module) {
  py::class_<Eigenpair> pair{module, "Eigenpair"};
  pair.def_property_readonly("status", [](const Eigenpair& self) { return name_of(self.status); })
      .def_property_readonly("rank",
                             [](const Eigenpair& self) {
                               return self.rank > 0 ? std::optional{self.rank} : std::nullopt;
                             })
      .def_property_readonly("value", if_resolved(&Eigenpair::value))
      .def_property_readonly("value_error", if_resolved(&Eigenpair::value_error))
      .def_readonly("captured", &Eigenpair::captured)
      .def_readonly("indices", &Eigenpair::indices)
      .def_readonly("memory_to_resolve", &Eigenpair::memory_to_resolve)
      .def_property_readonly("ids",
                             [](const Eigenpair& self) {
                               return array_of(self.ids,
                                               [&](std::size_t at) { return self.ids[at]; });
                             })
      .def_property_readonly("weights", [](const Eigenpair& self) -> py::array {
        if (self.weights_imag.empty())
          return array_of(self.weights, [&](std::size_t at) { return self.weights[at]; });
        return array_of(self.weights, [&](std::size_t at) {
          return std::complex{self.weights[at], self.weights_imag[at]};
        });
      });
  add_repr(pair, {"status", "rank", "value", "value_error", "captured"});

  py::class_<Eigenpairs> pairs{module, "Eigenpairs", py::dynamic_attr{}};
  for (const char* const name : {"vectors", "vector_ids", "vector_names"})
    pairs.attr(name) = py::none{};
  pairs.def_readonly("method", &Eigenpairs::method)
      .def_readonly("entries", &Eigenpairs::entries)
      .def_readonly("noise_floor", &Eigenpairs::noise_floor)
      .def_readonly("scratch_bytes", &Eigenpairs::scratch_bytes)
      .def_property_readonly("memory_for_exact",
                             [](const Eigenpairs& self) { return self.exact_needs.memory; })
      .def_property_readonly("scratch_for_exact",
                             [](const Eigenpairs& self) { return self.exact_needs.scratch; })
      .def_readonly("proved", &Eigenpairs::proved)
      .def_readonly("note", &Eigenpairs::note)
      .def_readonly("pairs", &Eigenpairs::pairs)
      .def_property_readonly("edges",
                             [](const Eigenpairs& self) {
                               return self.edges ? std::optional{name_of(*self.edges)}
                                                 : std::nullopt;
                             })
      .def_property_readonly("values", [](const Eigenpairs& self) {
        return array_of(self.pairs, [&](std::size_t at) {
          return if_resolved(&Eigenpair::value)(self.pairs[at]).value_or(undefined);
        });
      });
  add_repr(pairs, {"method", "values", "noise_floor"});

  py::class_<Components, Eigenpairs>{module, "Components"}
      .def_readonly("rows", &Components::rows)
      .def_readonly("dropped_rows", &Components::dropped_rows)
      .def_readonly("total_variance", &Components::total_variance)
      .def_readonly("ignored_columns", &Components::ignored_columns);
}

void bind_fit(py::module_& module) {
  py::class_<Coefficient> coefficient{module, "Coefficient"};
  coefficient.def_readonly("name", &Coefficient::name)
      .def_readonly("estimate", &Coefficient::estimate)
      .def_readonly("std_error", &Coefficient::std_error)
      .def_readonly("t", &Coefficient::t)
      .def_readonly("p", &Coefficient::p);
  add_repr(coefficient, {"name", "estimate", "std_error"});

  py::class_<Level>{module, "Level"}
      .def_readonly("rows", &Level::rows)
      .def_readonly("samples", &Level::samples)
      .def_readonly("variance", &Level::variance)
      .def_readonly("cost", &Level::cost)
      .def_readonly("optimal_samples", &Level::optimal_samples);

  py::class_<Fit> fit{module, "Fit"};
  for (const auto& [name, field] : fit_figures) fit.def_readonly(name, field);
  fit.def_property_readonly("method", [](const Fit& self) { return name_of(self.method); })
      .def_readonly("target", &Fit::target)
      .def_readonly("rows", &Fit::rows)
      .def_readonly("dropped_rows", &Fit::dropped_rows)
      .def_readonly("rank", &Fit::rank)
      .def_readonly("centred_r2", &Fit::centred_r2)
      .def_readonly("clusters", &Fit::clusters)
      .def_readonly("coefficients", &Fit::coefficients)
      .def_readonly("divergence", &Fit::divergence)
      .def_readonly("predicted_excess_loss", &Fit::predicted_excess_loss)
      .def_readonly("levels", &Fit::levels)
      .def_readonly("note", &Fit::note)
      .def_property_readonly("estimates", [](const Fit& self) {
        return array_of(self.coefficients,
                        [&](std::size_t at) { return self.coefficients[at].estimate; });
      });
  add_repr(fit, {"method", "rows", "r2", "coefficients"});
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

void attach(const WholeVectors& vectors, const py::object& result) {
  py::array_t<std::uint64_t> ids{static_cast<py::ssize_t>(vectors.rows())};
  std::uint64_t* next = ids.mutable_data();
  py::list indices;
  vectors.each_row([&](std::uint64_t id, std::string_view index) {
    *next++ = id;
    if (vectors.named()) indices.append(py::bytes{index}.attr("decode")("utf-8", "replace"));
  });
  result.attr("vector_ids") = ids;
  if (vectors.named()) result.attr("vector_names") = indices;
  result.attr("vectors") =
      vectors.complex() ? as_array<std::complex<double>>(vectors) : as_array<double>(vectors);
}

}  // namespace

py::object to_python(std::variant<Eigenpairs, Components, Fit> result) {
  Eigenpairs* pairs = std::get_if<Components>(&result);
  if (pairs == nullptr) pairs = std::get_if<Eigenpairs>(&result);
  // NumPy gets a copy, so that no scratch is held for as long as the result lives.
  const auto vectors = pairs != nullptr ? std::move(pairs->vectors) : nullptr;
  const py::object converted = py::cast(std::move(result));
  if (vectors) attach(*vectors, converted);
  return converted;
}

void bind_results(py::module_& module) {
  bind_pairs(module);
  bind_fit(module);
}

}  // namespace weir::python
