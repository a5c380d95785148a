#include <algorithm>

#include <weir/engine/workspace.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/open.hpp>
#include <weir/jobs/job_parts.hpp>
#include <weir/jobs/named_scores.hpp>
#include <weir/jobs/sharing.hpp>
#include <weir/operators/formula/row_filter.hpp>

namespace weir {
namespace {

// What MPI itself keeps resident.
constexpr std::size_t mpi_library_bytes = 6_MiB;
// A sketch is copied for a solve only if it is this small beside the solver's room.
constexpr std::size_t workspace_per_copy = 4;

void add_last_lines(Sketch& sketch, const std::vector<InputRecord>& records) {
  for (const InputRecord& input : records) {
    try {
      if (input.last_line && input.last_line->batch->records() > 0)
        sketch.update(*input.last_line->batch);
    } catch (const Error&) {
      rethrow_at(std::current_exception(),
                 input.name + ": line " + std::to_string(input.lines + 1));
    }
  }
}

/// Last lines can stay out of the state if the answers come from copies.
bool can_spare_last_lines(const Job::Parts& job) {
  const std::size_t most = MemoryPlan{job.memory_of_each()}.workspace / workspace_per_copy;
  return std::ranges::all_of(job.sketches,
                             [&](const auto& sketch) { return sketch->memory() <= most; });
}

/// Calls `use` with a sketch that has all the data.
void with_whole_sketch(Job::Parts& job, std::size_t at,
                       const std::function<void(const Sketch&)>& use) {
  try {
    with_threads(job.pass().threads, [&] {
      if (job.has_last_lines() && can_spare_last_lines(job)) {
        use(*job.copy_of(at, job.inputs));
        return;
      }
      job.count_last_lines();
      use(*job.sketches.at(at));
    });
  } catch (const InputError& error) {
    const auto has_records = [](const InputRecord& input) { return input.records > 0; };
    if (std::string_view{error.what()}.starts_with("there are no rows") &&
        !job.recipe.where.empty() && std::ranges::any_of(job.inputs, has_records))
      throw InputError{"`where` is true for none of the rows"};
    if (job.only_input.empty() ||
        std::string_view{error.what()}.find(job.only_input) != std::string_view::npos)
      throw;
    throw InputError{job.only_input + ": " + error.what()};
  }
}

std::unique_ptr<Analysis> changed(const Analysis& analysis, const Settings& solving) {
  std::unique_ptr<Analysis> own = analysis.clone();
  const std::vector<std::string> given = own->solve_fields().assign(solving);
  own->solve_fields().check(given);
  return own;
}

}  // namespace

void Job::Parts::count_last_lines() {
  for (const auto& sketch : sketches) add_last_lines(*sketch, inputs);
  for (InputRecord& input : inputs) input.count_last_line();
}

std::unique_ptr<Sketch> Job::Parts::copy_of(std::size_t at,
                                            const std::vector<InputRecord>& records) const {
  const Snapshot snapshot = sketches[at]->snapshot();
  const std::unique_ptr<Analysis> like = analysis(at).clone();
  like->adopt(snapshot, {});
  std::unique_ptr<Sketch> copy = like->begin(provisions());
  copy->merge(snapshot);
  add_last_lines(*copy, records);
  return copy;
}

Answer Job::Parts::solve(const Analysis& by, const Sketch& sketch,
                         const std::vector<InputRecord>& records, SolveContext context) const {
  Answer answer{.complete = !context.partial && weir::complete(records)};
  for (const InputRecord& input : records) {
    answer.cut_off += input.cut_off;
    answer.skipped_lines += input.skipped_lines;
  }
  context.partial = !answer.complete;
  context.whole_vectors |= hooks.whole_vectors;
  context.scores |= hooks.scores;
  context.bounded_lists = hooks.bounded_lists;
  answer.result = by.solve(sketch, context);
  if (auto* const components = std::get_if<Components>(&answer.result);
      components != nullptr && names)
    names->apply(*components);
  return answer;
}

// The intake waits only for the copy, if there is one, and not for its solve.
Answer Job::Parts::live_answer(std::size_t at, Graph& graph) const {
  const MemoryPlan plan{memory_of_each(), true};
  const Analysis& by = analysis(at);
  std::optional<Answer> answer;
  std::unique_ptr<Sketch> copy;
  std::vector<InputRecord> records;
  graph.pause([&] {
    if (by.has_one_copy() || by.solve_copies(*sketches[at])) {
      const MemoryPlan whole{memory_of_each()};
      const std::size_t workspace = (by.has_one_copy() ? whole.for_one_copy() : whole).workspace;
      answer = solve(by, *sketches[at], ledger.records(), {true, workspace - plan.window});
      return;
    }
    if (sketches[at]->memory() > plan.state)
      throw BudgetError{"no live answer: a second copy of the state does not fit; raise `memory`"};
    records = filtered(ledger.records());
    copy = copy_of(at, records);
  });
  return answer ? *std::move(answer) : solve(by, *copy, records, {true, plan.workspace});
}

Answer Job::answer(std::size_t analysis, const Settings& solving, bool whole_vectors, bool scores) {
  Parts& job = *parts_;
  const std::unique_ptr<Analysis> by = changed(job.analysis(analysis), solving);
  const MemoryPlan plan{job.memory_of_each()};
  SolveContext context{.workspace = (by->has_one_copy() ? plan.for_one_copy() : plan).workspace,
                       .whole_vectors = whole_vectors,
                       .watch = job.hooks.watch,
                       .scores = scores};
  if (job.cluster.send && by->solves_long(*job.sketches.at(analysis)))
    context.workspace -= mpi_library_bytes;
  const auto phase = job.hooks.enter(JobHooks::Phase::solving);
  Answer answer;
  with_whole_sketch(job, analysis, [&](const Sketch& sketch) {
    answer = job.solve(*by, sketch, job.inputs, context);
  });
  return answer;
}

bool Job::solves_long() const {
  for (std::size_t at = 0; at < parts_->sketches.size(); ++at) {
    if (parts_->analysis(at).solves_long(*parts_->sketches[at])) return true;
  }
  return false;
}

std::vector<Answer> Job::finish() {
  Parts& job = *parts_;
  std::vector<Answer> answers;
  const auto answer_all = [&] {
    while (answers.size() < job.sketches.size()) answers.push_back(answer(answers.size()));
  };
  // A solve may find faults in the data, and those make the state a partial one. The state goes
  // first only where a solve may take long, or would put last lines into it.
  try {
    if (!gather(job.cluster, job.sketches, job.inputs, job.pass().scratch)) return {};
    const bool is_long = solves_long();
    if (is_long && !job.has_last_lines()) {
      for (std::size_t at = 0; at < job.sketches.size(); ++at)
        with_whole_sketch(job, at, [&](const Sketch& sketch) {
          job.analysis(at).require_solvable(sketch, !complete());
        });
    }
    if (!is_long && (!job.has_last_lines() || can_spare_last_lines(job))) answer_all();
  } catch (const std::exception&) {
    job.keep_partial();
    throw;
  }
  try {
    job.save(job.inputs, true);
  } catch (const IoError&) {
    // The answers may be all that is left of a stream.
    answer_all();
    for (const Answer& each : answers) job.hooks.unsaved(each);
    throw;
  }
  answer_all();
  return answers;
}

Scoring Job::scoring(const Settings& solving, const std::function<void()>& on_undefined) {
  Parts& job = *parts_;
  Scoring scoring;
  with_whole_sketch(job, 0, [&](const Sketch& sketch) {
    scoring = changed(job.analysis(0), solving)->scoring(sketch, on_undefined);
  });
  if (!scoring.note.empty()) job.hooks.notice(scoring.note);
  Workspace::tidy_after(job.sketches.front()->memory());
  return scoring;
}

void Job::score(const Scoring& scoring, const std::vector<std::string>& inputs, Sink& into,
                const Settings& reading) {
  ReadOptions read = read_options(reading);
  parts_->ledger.begin_pass({});
  read.ledger = &parts_->ledger;
  read.digests = false;
  read.live = true;
  // New rows need not have the columns that only the fit used.
  if (std::ranges::count(read.given, "categorical") == 0) read.categorical.clear();
  score(scoring, open_all(inputs, read), into, reading);
}

void Job::score(const Scoring& scoring, Source source, Sink& into, const Settings& reading) {
  Parts& job = *parts_;
  Graph graph{{.memory = job.pass().memory, .threads = job.pass().threads}};
  NamedScores named{scoring.step, into};
  std::string where = job.recipe.where;
  const bool inherits =
      !reading.contains("where") && std::ranges::count(job.recipe.given, "where") == 0;
  if (reading.contains("where")) {
    Fields table;
    add_where(table, where);
    table.assign({*reading.find("where")});
  }
  if (inherits && !where.empty()) {
    job.hooks.notice("as in the last pass, rows are left out unless " + quote(where) +
                     "; `where=TRUE` keeps them all");
  }
  read_where(graph, scoring.demand, where).then(named.step()).into(named);
  job.run(graph, std::move(source));
}

}  // namespace weir
