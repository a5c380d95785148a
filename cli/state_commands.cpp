#include <fmt/format.h>

#include <weir/engine/graph.hpp>
#include <weir/io/bytes/output.hpp>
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
  require_writable(arguments.save, {});
  std::optional<AnySketch> total;
  std::vector<InputRecord> inputs;
  Recipe recipe;
  const auto take = [&](const std::string& path, bool subtract) {
    const State state = load_state(path);
    try {
      if (!total) {
        AnyOptions options = options_of(state.sketch);
        options.eigen.scratch = arguments.scratch;
        total = begin_sketch(state.sketch.kind, options);
        recipe = state.recipe;
      }
      auto* const linear = std::get_if<EigenSketch>(&*total);
      if (subtract && linear == nullptr)
        throw InputError{"only fully linear states of eigs can be subtracted"};
      subtract ? linear->subtract(state.sketch) : sketch_of(*total).merge(state.sketch);
      (subtract ? remove_shared : add_disjoint)(inputs, state.inputs);
    } catch (const InputError& error) {
      throw InputError{path + ": " + error.what()};
    }
  };
  for (const std::string& path : arguments.inputs) take(path, false);
  for (const std::string& path : arguments.subtract) take(path, true);
  const State merged{sketch_of(total.value()).snapshot(), inputs, recipe};
  save_state(arguments.save, merged);
  const auto failure = merged.sketch.facts.find("scratch failure");
  if (failure != merged.sketch.facts.end() && !to_string(failure->second).empty())
    warn(to_string(failure->second) + ", so the merged state is a sketch");
  if (arguments.json) show(describe(merged), true);
}

void run_solve(const Arguments& arguments) {
  const Presenter presenter{arguments};
  State state = load_state(arguments.state);
  const AnySketch sketch = restore_sketch(std::exchange(state.sketch, {}), arguments.scratch);
  presenter.show(presenter.solve(sketch, state.inputs));
}

void run_info(const Arguments& arguments) {
  show(is_state_file(arguments.state) ? describe(load_state(arguments.state))
                                      : describe_input(arguments),
       arguments.json);
}

}  // namespace weir::cli
