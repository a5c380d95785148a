#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <weir/io/bytes/output.hpp>

#include "arrays.hpp"
#include "results.hpp"
#include "session.hpp"

namespace weir::python {
namespace {

namespace py = pybind11;

void require_keywords(Recipe recipe, const Settings& settings, unsigned parts) {
  const Fields table = recipe.fields(parts);
  for (const auto& [name, setting] : settings) {
    if (!table.has(name)) throw py::type_error{"unexpected keyword argument '" + name + "'"};
  }
}

Recipe recipe_of(std::string_view kind, const Settings& settings, unsigned parts) {
  Recipe recipe = Recipe::of_kind(kind);
  require_keywords(recipe, settings, parts);
  recipe.set(settings, parts);
  return recipe;
}

template <typename Look>
auto look_at(Session& session, const Look& look) {
  std::optional<std::decay_t<std::invoke_result_t<Look, Job&>>> seen;
  session.use([&](Job& job) { seen.emplace(std::invoke(look, job)); });
  return std::move(seen).value();
}

void require_keywords(Session& session, const Settings& settings, unsigned parts) {
  require_keywords(look_at(session, &Job::recipe), settings, parts);
}

std::unique_ptr<Session> begin_sketch(const std::string& kind, const Settings& settings) {
  const Recipe recipe = recipe_of(kind, settings, Recipe::resources | Recipe::sketching);
  if (recipe.analyses.size() > 1) throw OptionError{"a sketch has one `formula`"};
  return std::make_unique<Session>(recipe, std::nullopt);
}

std::unique_ptr<Session> begin_pass(const std::string& kind, const Settings& settings, bool vectors,
                                    bool scores, const std::function<void(py::dict)>& on_answer) {
  if (settings.contains("every") != static_cast<bool>(on_answer))
    throw OptionError{"`every` and `on_answer` go together"};
  const auto answered = [on_answer](const Answer& answer) {
    const py::gil_scoped_acquire gil;
    on_answer(to_python(answer));
  };
  return std::make_unique<Session>(
      recipe_of(kind, settings, Recipe::all), std::nullopt,
      JobHooks{.answered = answered, .whole_vectors = vectors, .scores = scores});
}

std::unique_ptr<Session> restore(const State& state, const Settings& settings) {
  return std::make_unique<Session>(recipe_of(state.sketch.kind, settings, Recipe::resources),
                                   state);
}

std::unique_ptr<Session> load(const std::string& path, const Settings& settings) {
  const auto folder = settings.find("scratch");
  return restore(
      load_state(path, physical_memory(),
                 {folder == settings.end() ? "" : std::get<std::string>(folder->second)}),
      settings);
}

/// The state, in a tuple if it must stay off the disk. A folder would mean nothing on another
/// machine.
py::object pickle(Session& session) {
  const py::bytes state{look_at(session, [](const Job& job) { return encode_state(job.state()); })};
  const Recipe recipe = look_at(session, &Job::recipe);
  return recipe.pass.scratch.folder == ScratchOptions::none ? py::object{py::make_tuple(state)}
                                                            : py::object{state};
}

std::unique_ptr<Session> unpickle(const py::object& pickled) {
  const bool no_scratch = py::isinstance<py::tuple>(pickled);
  const py::bytes state = no_scratch ? py::object{py::tuple{pickled}[0]} : pickled;
  return restore(decode_state(std::string_view{state}),
                 no_scratch ? Settings{{"scratch", ScratchOptions::none}} : Settings{});
}

/// The value of an option as a user would give it, or nothing if the kind has no such option.
std::string option_of(Session& session, const std::string& name) {
  Recipe recipe = look_at(session, &Job::recipe);
  for (const Field& field : recipe.fields()) {
    if (field.name == name) return field.shown();
  }
  return {};
}

/// `table` is the path for the fits side by side, or empty.
py::list finish(Session& session, const std::string& table) {
  const std::vector<Answer> answers = look_at(session, &Job::finish);
  if (!table.empty()) write_file(table, side_by_side(answers, table_style_of(table)));
  py::list fields;
  for (const Answer& answer : answers) fields.append(to_python(answer));
  return fields;
}

void bind_session(py::module_& module) {
  py::class_<Intake>{module, "Intake"}.def("read", &Intake::read);
  py::class_<Session, Intake>{module, "Session"}
      .def_property_readonly(
          "kind",
          [](Session& self) { return look_at(self, &Job::recipe).analyses.front()->kind().name; })
      .def_property_readonly("complete",
                             [](Session& self) { return look_at(self, &Job::complete); })
      .def("option", option_of)
      .def("notices",
           [](Session& self) {
             py::list notices;
             for (const std::string& notice : self.take_notices()) notices.append(to_str(notice));
             return notices;
           })
      .def("set_reading",
           [](Session& self, const Settings& settings) {
             require_keywords(self, settings, Recipe::reading);
             self.use([&](Job& job) { job.set_reading(settings); });
           })
      .def("merge", &Session::merge)
      .def("solve",
           [](Session& self, const Settings& settings, bool vectors, bool scores) {
             require_keywords(self, settings, Recipe::solving);
             return to_python(
                 look_at(self, [&](Job& job) { return job.answer(0, settings, vectors, scores); }));
           })
      .def("finish", finish)
      .def("fade",
           [](Session& self, double factor) { self.use([&](Job& job) { job.fade(factor); }); })
      .def("save",
           [](Session& self, const std::string& path) {
             self.use([&](const Job& job) { job.save(path); });
           })
      .def(py::pickle(&pickle, &unpickle));
  module.def("begin_sketch", begin_sketch).def("begin_pass", begin_pass).def("load", load);
  module.def("require_table_path", [](const std::string& path) {
    table_style_of(path);
    require_writable(path);
  });
}

void bind_scores(py::module_& module) {
  const auto make = [](Session& session, const Settings& solving, const Settings& reading) {
    require_keywords(session, reading, Recipe::reading);
    return std::make_unique<Scores>(session, solving, reading);
  };
  py::class_<Scores, Intake>{module, "Scores"}
      .def(py::init(make), py::keep_alive<1, 2>{})
      .def_property_readonly("undefined_rows",
                             [](const Scores& self) { return self.undefined_rows.load(); })
      .def_property_readonly("values", [](const py::object& self) {
        const auto& scores = self.cast<const Scores&>();
        return py::array_t<double>{
            {scores.values.size() / scores.width, scores.width}, scores.values.data(), self};
      });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11's signature.
void translate(std::exception_ptr failure) {
  const auto raise = [](PyObject* type, const Error& error) {
    PyErr_SetObject(type, to_str(spell_hints(error.what(), spell_keyword)).ptr());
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
  weir::python::bind_session(module);
  weir::python::bind_scores(module);
  weir::python::bind_arrays(module);
}
