#include <fmt/format.h>

#include <weir/engine/graph.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/open.hpp>

#include "commands.hpp"
#include "json_text.hpp"
#include "presenter.hpp"
#include "table_text.hpp"
#include "terminal.hpp"

namespace weir::cli {
namespace {

Json describe(const State& state) {
  constexpr std::size_t longest_list = 50;
  Json object{{"kind", state.sketch.kind},
              {"version", state.sketch.version},
              {"complete", complete(state.inputs)}};
  const Recipe::Fields recipe = state.recipe.fields();
  for (const auto* fields : {&state.sketch.parameters, &recipe, &state.sketch.facts}) {
    for (const auto& field : *fields) {
      std::string name = field.first;
      std::ranges::replace(name, ' ', '_');
      std::visit([&](const auto& value) { object[name] = value; }, field.second);
      if (object[name].size() > longest_list)
        object[name] = fmt::format("{} names", object[name].size());
    }
  }
  Json& inputs = object["inputs"] = Json::array();
  for (const InputRecord& input : state.inputs) {
    inputs.push_back({{"name", input.name},
                      {"bytes", input.bytes},
                      {"records", input.records},
                      {"finished", input.finished}});
  }
  return object;
}

/// An empty sketch for the state to be merged into. A store suits any budget that the user gives,
/// and a sketch of eigs any larger one.
AnySketch begin_like(const Snapshot& saved, const Arguments& arguments) {
  AnyOptions options = options_of(saved);
  options.eigen.scratch = arguments.scratch;
  if (arguments.memory_given &&
      (stored_bytes(saved) > 0 || arguments.memory > options.eigen.memory))
    options.eigen.memory = arguments.memory;
  return begin_sketch(saved.kind, options);
}

class Counter final : public Sink {
 public:
  void update(const Batch& batch) override {
    schema = batch.schema;
    records += batch.records();
  }

  std::shared_ptr<const Schema> schema;
  std::uint64_t records = 0;
};

Json describe_input(const Arguments& arguments) {
  Counter counter;
  Graph{{.memory = arguments.memory, .threads = arguments.threads}}.into(counter).run(
      open(arguments.state, arguments.read));
  const Schema& schema = *counter.schema;
  Json object{{"kind", "input"}, {"layout", name_of(schema.layout)}, {"records", counter.records}};
  if (schema.layout == Layout::entries)
    object.update({{"symmetry", name_of(schema.symmetry)},
                   {"complex", schema.complex},
                   {"named", schema.named}});
  if (schema.rows > 0) object["size"] = {schema.rows, schema.width};
  for (const Column& column : schema.columns)
    object["columns"].push_back(
        {{"name", column.name}, {"type", column.categorical ? "text" : "number"}});
  return object;
}

void show(const Json& description, bool json) {
  const auto plain = [](const Json& value) {
    const std::string text = value.is_string() ? value.get<std::string>() + '\n' : json_line(value);
    return text.substr(0, text.size() - 1);
  };
  Cells rows;
  for (const auto& [name, value] : description.items()) {
    const bool records = value.is_array() && !value.empty() && value.front().is_object();
    for (const Json& item : records ? value : Json::array({value}))
      rows.push_back({name, plain(item)});
  }
  print(json ? json_line(description) : aligned(rows, "ll"));
}

}  // namespace

void run_merge(const Arguments& arguments) {
  const PathClaim claim{arguments.save};
  std::optional<AnySketch> total;
  std::vector<InputRecord> inputs;
  Recipe recipe;
  bool any_store = false;
  const auto take = [&](const std::string& path, bool subtract) {
    const State state = load_state(path, physical_memory(), arguments.scratch);
    any_store |= stored_bytes(state.sketch) > 0;
    try {
      if (!total) {
        total = begin_like(state.sketch, arguments);
        recipe = state.recipe;
      }
      auto* const linear = std::get_if<EigenSketch>(&*total);
      if (subtract && linear == nullptr)
        throw InputError{"only fully linear states of eigs can be subtracted"};
      subtract ? linear->subtract(state.sketch) : sketch_of(*total).merge(state.sketch);
      (subtract ? remove_shared : add_disjoint)(inputs, state.inputs);
    } catch (const Error&) {
      rethrow_at(std::current_exception(), path);
    }
  };
  for (const std::string& path : arguments.inputs) take(path, false);
  for (const std::string& path : arguments.subtract) take(path, true);
  const State merged{sketch_of(total.value()).snapshot(), inputs, recipe};
  save_state(arguments.save, merged);
  if (any_store && stored_bytes(merged.sketch) == 0)
    warn(
        "the merged state is a sketch: one of the states was, or there was no room for all "
        "entries");
  if (arguments.json) show(describe(merged), true);
}

void run_solve(const Arguments& arguments) {
  const Presenter presenter{arguments};
  State state = load_state(arguments.state, physical_memory(), arguments.scratch);
  AnySketch sketch = begin_like(state.sketch, arguments);
  sketch_of(sketch).merge(std::exchange(state.sketch, {}));
  presenter.show(presenter.solve(sketch, state.inputs));
}

void run_info(const Arguments& arguments) {
  show(is_state_file(arguments.state) ? describe(load_state(arguments.state))
                                      : describe_input(arguments),
       arguments.json);
}

}  // namespace weir::cli
