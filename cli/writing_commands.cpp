#include <fmt/format.h>

#include <weir/engine/graph.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/io/open.hpp>
#include <weir/operators/formula/row_filter.hpp>

#include "commands.hpp"
#include "process.hpp"
#include "terminal.hpp"
#include "terminal_job.hpp"
#include "vectors_file.hpp"

namespace weir::cli {
namespace {

void write_out(Graph& graph, Source source, const std::string& path, const WriteOptions& options,
               const std::string& where = {}) {
  const auto writer = create_writer(path, options);
  read_where(graph, writer->demand(), where).into(*writer).run(std::move(source));
  writer->finish();
}

}  // namespace

void run_scoring(const Arguments& arguments) {
  TerminalJob job{arguments, arguments.state};
  if (!job->complete()) warn(arguments.state + " holds an incomplete pass");
  const auto writer = create_writer(arguments.output, arguments.write);
  std::atomic<std::uint64_t> undefined_rows = 0;
  job->score(job->scoring({}, [&] { ++undefined_rows; }), arguments.inputs, *writer);
  writer->finish();
  if (undefined_rows > 0)
    warn(fmt::format(
        "rows that are NA because they have a feature or a group that the fit has not seen, or "
        "break the relation of an aliased column: {}",
        undefined_rows.load()));
}

void run_convert(const Arguments& arguments) {
  Graph graph{arguments.graph};
  Ledger ledger;
  ReadOptions read = arguments.read;
  read.ledger = &ledger;
  read.digests = false;
  read.keeps_digits = writes_text(arguments.output, arguments.write);
  read.notice = warn;
  const Progress progress{ledger, {arguments.state}};
  write_out(graph, open(arguments.state, read), arguments.output, arguments.write, arguments.where);
}

void run_generate(const Arguments& given) {
  Arguments arguments = given;
  arguments.planted.seed = arguments.edges.seed = arguments.table.seed = arguments.corpus.seed =
      arguments.seed;
  if (arguments.noise) arguments.planted.noise = arguments.table.noise = *arguments.noise;
  arguments.graph.threads = threads_within_limits(arguments.graph.threads);
  Graph graph{arguments.graph};
  WriteOptions options = arguments.write;
  if (arguments.problem == "planted") {
    PlantedMatrix matrix = planted_matrix(arguments.planted);
    if (!arguments.truth.empty()) write_coordinates(arguments.truth, matrix.truth);
    options.records = matrix.entries;
    write_out(graph, std::move(matrix.source), arguments.output, options);
  } else if (arguments.problem == "graph") {
    write_out(graph, kronecker_graph(arguments.edges), arguments.output, options);
  } else if (arguments.problem == "regression") {
    RegressionProblem problem = regression_problem(arguments.table);
    std::string truth = fmt::format("name,value\n(intercept),{}\n", problem.truth.front());
    for (std::size_t at = 1; at < problem.truth.size(); ++at)
      truth += fmt::format("x{},{}\n", at, problem.truth[at]);
    if (!arguments.truth.empty()) write_file(arguments.truth, truth);
    options.records = arguments.table.rows;
    write_out(graph, std::move(problem.source), arguments.output, options);
  } else {
    options.records = arguments.corpus.documents * arguments.corpus.length;
    write_out(graph, topic_corpus(arguments.corpus), arguments.output, options);
  }
}

}  // namespace weir::cli
