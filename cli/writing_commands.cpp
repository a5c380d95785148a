#include <atomic>

#include <fmt/format.h>

#include <weir/engine/graph.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/io/open.hpp>

#include "commands.hpp"
#include "progress.hpp"
#include "terminal.hpp"
#include "vectors_file.hpp"

namespace weir::cli {
namespace {

void write_out(Graph& graph, Source source, const std::string& path, const WriteOptions& options) {
  const auto writer = create_writer(path, options);
  graph.into(*writer).run(std::move(source));
  writer->finish();
}

void read_and_write(Graph& graph, const Arguments& arguments,
                    const std::vector<std::string>& inputs, ReadOptions read) {
  Ledger ledger;
  read.ledger = &ledger;
  read.digests = false;
  read.notice = warn;
  const Progress progress{ledger, inputs};
  write_out(graph, open_all(inputs, read), arguments.output, arguments.write);
}

}  // namespace

void run_apply(const Arguments& arguments) {
  const bool predicting = arguments.command == "predict";
  std::atomic<std::uint64_t> not_estimable = 0;
  Graph graph{{.memory = arguments.memory, .threads = arguments.threads}};
  ReadOptions read = arguments.read;
  read.live = true;
  {
    State state = load_state(arguments.state);
    if (!complete(state.inputs)) warn(arguments.state + " holds an incomplete pass");
    if (!read.missing) read.missing = state.recipe.missing;
    const AnySketch sketch = restore_sketch(std::exchange(state.sketch, {}));
    const auto* const regression = std::get_if<RegressionSketch>(&sketch);
    const auto* const pca = std::get_if<PcaSketch>(&sketch);
    if (predicting ? regression == nullptr : pca == nullptr) {
      throw InputError{fmt::format("{}: {} needs a state of {}", arguments.state, arguments.command,
                                   predicting ? "regress" : "pca")};
    }
    if (predicting) {
      graph.reading(prediction_demand(*regression))
          .then(predictor(*regression, least_squares(*regression, arguments.fit),
                          [&] { ++not_estimable; }));
    } else {
      Components components = principal_components(*pca, arguments.pairs);
      if (components.scores.names.empty())
        throw InputError{arguments.state + ": no component is resolved"};
      read.transpose = pca->options().preprocessing.samples_in_columns;
      for (Operator& step : pca->options().preprocessing.operators()) graph.then(std::move(step));
      Demand demand = pca->demand();
      demand.every_row = true;
      graph.reading(demand).then(score_rows(std::move(components.scores)));
    }
  }
  read_and_write(graph, arguments, arguments.inputs, read);
  if (not_estimable > 0)
    warn(fmt::format("rows that are NA because they break the relation of an aliased column: {}",
                     not_estimable.load()));
}

void run_convert(const Arguments& arguments) {
  Graph graph{{.memory = arguments.memory, .threads = arguments.threads}};
  read_and_write(graph, arguments, {arguments.state}, arguments.read);
}

void run_generate(const Arguments& arguments) {
  Graph graph{{.memory = arguments.memory, .threads = arguments.threads}};
  WriteOptions options = arguments.write;
  if (arguments.problem == "planted") {
    PlantedMatrix matrix = planted_matrix(arguments.planted);
    if (!arguments.truth.empty()) write_coordinates(arguments.truth, matrix.truth);
    options.records = matrix.entries;
    write_out(graph, std::move(matrix.source), arguments.output, options);
  } else if (arguments.problem == "graph") {
    if (!arguments.truth.empty()) throw OptionError{"a graph has no exact answer to write"};
    write_out(graph, kronecker_graph(arguments.graph), arguments.output, options);
  } else if (arguments.problem == "regression") {
    RegressionProblem problem = regression_problem(arguments.table);
    std::string truth = fmt::format("name,value\n(intercept),{}\n", problem.truth.front());
    for (std::size_t at = 1; at < problem.truth.size(); ++at)
      truth += fmt::format("x{},{}\n", at, problem.truth[at]);
    if (!arguments.truth.empty()) write_file(arguments.truth, truth);
    options.records = arguments.table.rows;
    write_out(graph, std::move(problem.source), arguments.output, options);
  } else {
    if (!arguments.truth.empty()) throw OptionError{"a corpus has no exact answer to write"};
    options.records = arguments.corpus.documents * arguments.corpus.length;
    write_out(graph, topic_corpus(arguments.corpus), arguments.output, options);
  }
}

}  // namespace weir::cli
