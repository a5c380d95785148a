#include "terminal_job.hpp"

#include <cstdio>

#include <weir/io/bytes/output.hpp>

#include "answer_files.hpp"
#include "commands.hpp"
#include "process.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "vectors_file.hpp"

namespace weir::cli {

State load(const Arguments& arguments, const std::string& path) {
  const std::string limit = arguments.setting("scratch_limit");
  return load_state(path, physical_memory(),
                    {arguments.setting("scratch"), limit.empty() ? 0 : parse_bytes(limit)});
}

TerminalJob::TerminalJob(const Arguments& arguments, const Cluster& cluster)
    : arguments_{arguments} {
  job_.emplace(recipe_of(arguments.command), hooks(), cluster);
  limit_heaps(job_->recipe().pass.memory);
}

TerminalJob::TerminalJob(const Arguments& arguments, const std::string& path)
    : TerminalJob{arguments, path, load(arguments, path)} {}

TerminalJob::TerminalJob(const Arguments& arguments, const std::string& path, State state)
    : arguments_{arguments} {
  const Kind& kind = kind_named(state.sketch.kind);
  const auto scored = std::ranges::find(kinds(), arguments.command, &Kind::scoring_command);
  if (scored != kinds().end() && *scored != &kind)
    throw InputError{
        fmt::format("{}: {} needs a state of {}", path, arguments.command, (*scored)->name)};
  if (!arguments.vectors.empty() && !kind.has_vectors)
    throw OptionError{"--vectors has no effect on a state of " + std::string{kind.name}};
  job_.emplace(recipe_of(kind.name), std::move(state), hooks());
  limit_heaps(job_->recipe().pass.memory);
}

Recipe TerminalJob::recipe_of(std::string_view kind) {
  Recipe recipe = Recipe::of_kind(kind);
  recipe.set(arguments_.settings, arguments_.parts);
  recipe.pass.threads = threads_within_limits(recipe.pass.threads);
  live_ = recipe.pass.every.has_value();
  return recipe;
}

JobHooks TerminalJob::hooks() {
  return {
      .notice = warn,
      .listening = [](const std::string& address) { warn("listening on " + address); },
      .answered = [this](const Answer& answer) { show(answer); },
      .unsaved =
          [](const Answer& answer) { std::fputs(as_table(answer, spell_option).c_str(), stderr); },
      .watch =
          [this](const SolveProgress& progress) {
            if (meter_ != nullptr) meter_->show(progress);
            return !StopOnSignal::stopped();
          },
      .enter = [this](JobHooks::Phase phase) { return enter(phase); },
      .whole_vectors = arguments_.vectors.ends_with(".npy"),
      .bounded_lists = true};
}

std::shared_ptr<void> TerminalJob::enter(JobHooks::Phase phase) {
  Job& job = job_.value();
  if (phase == JobHooks::Phase::reading) {
    if (StopOnSignal::stopped()) job.stop();
    return std::make_shared<Progress>(job.ledger(), arguments_.inputs);
  }
  if (!job.recipe().analyses.front()->kind().keeps_entries) return nullptr;
  // A solve that may take long listens for a signal of its own.
  struct LongSolve {
    StopOnSignal signals{};
    SolveMeter meter;
  };
  const auto solve = std::make_shared<LongSolve>();
  meter_ = &solve->meter;
  return solve;
}

void TerminalJob::show(const Answer& answer) const {
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  if (!arguments_.vectors.empty() && pairs != nullptr) write_vectors(arguments_.vectors, *pairs);
  if (!arguments_.report.empty()) write_file(arguments_.report, as_page(answer));
  if (!arguments_.json) {
    print(as_table(answer, spell_option) + (live_ ? "\n" : ""));
    return;
  }
  if (pairs != nullptr && !pairs->note.empty()) warn(pairs->note);
  print("");
  TextFile out{"-"};
  write_json(answer, out);
  out.finish();
}

void run_pass(const Arguments& arguments, const Cluster& cluster) {
  TerminalJob job{arguments, cluster};
  const StopOnSignal signals{&*job};
  for (const Answer& answer : job->run(arguments.inputs)) job.show(answer);
}

}  // namespace weir::cli
