#include <fmt/format.h>

#include <weir/engine/graph.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/open.hpp>
#include <weir/jobs/table_text.hpp>
#include <weir/operators/formula/row_filter.hpp>

#include "commands.hpp"
#include "json_text.hpp"
#include "terminal.hpp"
#include "terminal_job.hpp"

namespace weir::cli {
namespace {

Json describe(const State& state) {
  constexpr std::size_t longest_list = 50;
  Json object{{"kind", state.sketch.kind},
              {"version", state.sketch.version},
              {"complete", complete(state.inputs)}};
  for (const auto* fields : {&state.sketch.parameters, &state.recipe, &state.sketch.facts}) {
    for (const auto& field : *fields) {
      std::string name = field.first;
      std::ranges::replace(name, ' ', '_');
      std::visit([&](const auto& value) { object[name] = value; }, field.second);
      if (object[name].size() > longest_list)
        object[name] = fmt::format("{} names", object[name].size());
    }
  }
  Json& inputs = object["inputs"] = Json::array();
  for (InputRecord input : state.inputs) {
    input.count_last_line();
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
  ReadOptions read = arguments.read;
  read.notice = warn;
  read.digests = false;
  Graph graph{arguments.graph};
  read_where(graph, counter.demand(), arguments.where)
      .into(counter)
      .run(open(arguments.state, read));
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
  const auto is_sketch = [](const State& state) { return state.sketch.arrays.contains("sketch"); };
  State first = load(arguments, arguments.inputs.front());
  bool any_exact = !is_sketch(first);
  TerminalJob total{arguments, arguments.inputs.front(), std::move(first)};
  const auto take = [&](const std::string& path, void (Job::*combine)(const State&)) {
    const State state = load(arguments, path);
    any_exact |= !is_sketch(state);
    try {
      (*total.*combine)(state);
    } catch (const Error&) {
      rethrow_at(std::current_exception(), path);
    }
  };
  for (const std::string& path : std::span{arguments.inputs}.subspan(1)) take(path, &Job::merge);
  for (const std::string& path : arguments.subtract) take(path, &Job::subtract);
  const State merged = total->state();
  save_state(arguments.save, merged);
  if (any_exact && is_sketch(merged))
    warn("the merged state is a sketch: one of the states was, or there was no room for all data");
  if (arguments.json) show(describe(merged), true);
}

void run_solve(const Arguments& arguments) {
  TerminalJob job{arguments, arguments.state};
  job.show_all(std::array{job->answer()});
}

void run_info(const Arguments& arguments) {
  show(is_state_file(arguments.state) ? describe(load_state(arguments.state))
                                      : describe_input(arguments),
       arguments.json);
}

}  // namespace weir::cli
