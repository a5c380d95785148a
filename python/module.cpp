#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

#include "arrays.hpp"
#include "results.hpp"
#include "session.hpp"

namespace weir::python {
namespace {

namespace py = pybind11;
using Inputs = std::vector<InputRecord>;

/// Moves keyword arguments into the fields of an options struct, whose defaults stand otherwise.
class Keywords {
 public:
  explicit Keywords(py::dict given) : given_{std::move(given)} {}

  template <typename T>
  Keywords& take(const char* name, T& field) {
    const py::object value = given_.attr("pop")(name, py::none());
    try {
      if (!value.is_none()) convert(value, field);
    } catch (const py::cast_error&) {
      throw py::type_error{std::string{name} + " cannot be " + std::string{py::repr(value)}};
    }
    return *this;
  }

  /// A choice between two words, of which `yes` sets the field.
  template <typename T>
  Keywords& take(const char* name, T& field, std::string_view no, std::string_view yes) {
    std::optional<std::string> word;
    take(name, word);
    if (word) field = find_choice(*word, std::array{no, yes}) == 1;
    return *this;
  }

  /// A number of bytes, or text such as "2G".
  Keywords& take_size(const char* name, std::size_t& field) {
    const py::object value = given_.attr("pop")(name, py::none());
    if (!value.is_none()) field = parse_bytes(std::string{py::str{value}});
    return *this;
  }

  Keywords& take_scratch(ScratchOptions& field) {
    const py::object folder = given_.attr("pop")("scratch", py::none());
    if (!folder.is_none()) field.folder = py::str{py::module_::import("os").attr("fspath")(folder)};
    return take_size("scratch_limit", field.limit);
  }

  Keywords& take_sparsity(std::size_t& field) {
    if (!given_.attr("get")("sparsity").equal(py::str{"all"})) return take("sparsity", field);
    given_.attr("pop")("sparsity");
    field = all_coordinates;
    return *this;
  }

  void finish() const {
    for (const auto& item : given_)
      throw py::type_error{"unexpected keyword argument " + std::string{py::repr(item.first)}};
  }

 private:
  template <typename T>
  static void convert(const py::object& value, T& field) {
    if constexpr (std::is_enum_v<T>) {
      field = parse_choice<T>(value.cast<std::string>());
    } else {
      field = value.cast<T>();
    }
  }

  template <typename T>
  static void convert(const py::object& value, std::optional<T>& field) {
    convert(value, field.emplace());
  }

  py::dict given_;
};

std::unique_ptr<Session> begin_eigs(const py::kwargs& given) {
  EigenOptions options;
  Keywords{given}
      .take_size("memory", options.memory)
      .take("method", options.method)
      .take_scratch(options.scratch)
      .take("locator", options.locator)
      .take("edges", options.edges)
      .take("symmetrize", options.symmetrize)
      .take("skew", options.times_i)
      .take("seed", options.seed)
      .finish();
  return std::make_unique<Session>(EigenSketch{options});
}

std::unique_ptr<Session> begin_pca(const py::kwargs& given) {
  PcaOptions options;
  Preprocessing& steps = options.preprocessing;
  Keywords{given}
      .take_size("memory", options.memory)
      .take("method", options.method)
      .take("center", options.center)
      .take("scale", options.scale)
      .take("features", options.features)
      .take("normalize", steps.normalize)
      .take("log1p", steps.log1p)
      .take("samples", steps.samples_in_columns, "rows", "columns")
      .take("seed", options.seed)
      .finish();
  return std::make_unique<Session>(PcaSketch{options});
}

std::unique_ptr<Session> begin_regress(const py::kwargs& given) {
  RegressionOptions options;
  Keywords{given}
      .take_size("memory", options.memory)
      .take("target", options.target)
      .take("features", options.features)
      .take("weights", options.weights)
      .take("cluster", options.cluster)
      .take("intercept", options.intercept)
      .take("method", options.method)
      .take("partitions", options.partitions)
      .take("sketch_rows", options.sketch_rows)
      .take("partition_by", options.partition_by_input, "row", "file")
      .take("sketch_nonzeros", options.sketch_nonzeros)
      .take("sketch", options.gaussian, "sign", "gaussian")
      .take("levels", options.levels)
      .take("samples", options.samples)
      .take("antithetic", options.antithetic)
      .take("reuse", options.reuse)
      .take("seed", options.seed)
      .finish();
  return std::make_unique<Session>(RegressionSketch{options});
}

std::vector<std::string> read(Session& session, const std::vector<std::string>& paths,
                              const py::kwargs& given) {
  ReadOptions options;
  Keywords{given}
      .take("format", options.format)
      .take("header", options.header)
      .take("separator", options.separator)
      .take("decimal", options.decimal_point)
      .take("dates", options.dates)
      .take("categorical", options.categorical)
      .take("na", options.missing)
      .take("unweighted", options.unweighted)
      .take("vertices", options.named_vertices, "numbers", "names")
      .finish();
  return session.read(paths, options);
}

py::object solve(Session& session, const py::kwargs& given) {
  PairOptions pairs;
  FitOptions fit;
  Keywords{given}
      .take("k", pairs.count)
      .take_sparsity(pairs.sparsity)
      .take("tolerance", pairs.tolerance)
      .take("vectors", pairs.whole_vectors)
      .take("which", pairs.which)
      .take("ridge", fit.ridge)
      .finish();
  pairs.watch = [signals = SignalCheck{}](const SolveProgress&) mutable {
    signals.now_and_then();
    return true;
  };
  std::variant<Eigenpairs, Components, Fit> result;
  session.use([&](Sketch& sketch, Inputs& inputs) {
    pairs.partial = fit.partial = !complete(inputs);
    if (const auto* const matrix = dynamic_cast<EigenSketch*>(&sketch))
      result = top_eigenpairs(*matrix, pairs);
    if (const auto* const rows = dynamic_cast<PcaSketch*>(&sketch))
      result = principal_components(*rows, pairs);
    if (const auto* const problem = dynamic_cast<RegressionSketch*>(&sketch))
      result = least_squares(*problem, fit);
  });
  return to_python(std::move(result));
}

template <typename Look>
auto look_at(Session& session, const Look& look) {
  std::invoke_result_t<Look, Sketch&, Inputs&> seen{};
  session.use([&](Sketch& sketch, Inputs& inputs) { seen = look(sketch, inputs); });
  return seen;
}

/// The state, in a tuple if it must stay off the disk. A folder would mean nothing on another
/// machine.
py::object pickle(Session& session) {
  bool no_scratch = false;
  py::bytes state{look_at(session, [&](Sketch& sketch, Inputs& inputs) {
    const auto* const matrix = dynamic_cast<EigenSketch*>(&sketch);
    no_scratch = matrix != nullptr && matrix->options().scratch.folder == ScratchOptions::none;
    return encode_state({sketch.snapshot(), inputs, session.recipe});
  })};
  if (no_scratch) return py::make_tuple(state);
  return state;
}

std::unique_ptr<Session> unpickle(const py::object& pickled) {
  const bool no_scratch = py::isinstance<py::tuple>(pickled);
  const py::bytes state = no_scratch ? py::object{py::tuple{pickled}[0]} : pickled;
  return Session::restore(decode_state(std::string_view{state}),
                          {no_scratch ? ScratchOptions::none : ""});
}

void bind_session(py::module_& module) {
  py::class_<Session>{module, "Session"}
      .def_readwrite("threads", &Session::threads)
      .def_property_readonly("complete",
                             [](Session& self) {
                               return look_at(
                                   self, [](Sketch&, Inputs& inputs) { return complete(inputs); });
                             })
      .def_readonly("transposed", &Session::transposed)
      .def_readonly("weights", &Session::weights)
      .def_readonly("kind", &Session::kind)
      .def("read", read)
      .def("merge", &Session::merge)
      .def("solve", solve)
      .def("fade",
           [](Session& self, double factor) {
             self.use([&](Sketch& sketch, Inputs&) { sketch.fade(factor); });
           })
      .def("save",
           [](Session& self, const std::string& path) {
             self.use([&](Sketch& sketch, Inputs& inputs) {
               save_state(path, {sketch.snapshot(), inputs, self.recipe});
             });
           })
      .def(py::pickle(&pickle, &unpickle));
  module.def("begin_eigs", begin_eigs)
      .def("begin_pca", begin_pca)
      .def("begin_regress", begin_regress);
  module.def("load", [](const std::string& path, const py::kwargs& given) {
    ScratchOptions scratch;
    Keywords{given}.take_scratch(scratch).finish();
    return Session::restore(load_state(path, physical_memory(), scratch), scratch);
  });
}

void translate(std::exception_ptr
                   failure) {  // NOLINT(performance-unnecessary-value-param): pybind11's signature.
  // Messages quote the data, which need not be UTF-8.
  const auto raise = [](PyObject* type, const Error& error) {
    const std::string_view text{error.what()};
    PyErr_SetObject(type, py::reinterpret_steal<py::object>(
                              PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"))
                              .ptr());
  };
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const IoError& error) {
    raise(error.missing_file() ? PyExc_FileNotFoundError : PyExc_OSError, error);
  } catch (const BudgetError& error) {
    raise(PyExc_MemoryError, error);
  } catch (const Error& error) {
    raise(PyExc_ValueError, error);
  }
}

}  // namespace
}  // namespace weir::python

PYBIND11_MODULE(_core, module) {
  pybind11::register_local_exception_translator(weir::python::translate);
  weir::python::bind_results(module);
  weir::python::bind_session(module);
  weir::python::bind_arrays(module);
}
