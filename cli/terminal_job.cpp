#include "terminal_job.hpp"

#include <cstdio>

#include <weir/io/bytes/output.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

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
    : arguments_{arguments}, inputs_{arguments.inputs} {
  job_.emplace(recipe_of(arguments.command), hooks(kind_named(arguments.command)), cluster);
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
  for (const auto& [name, file] : arguments.arrays) {
    if (!file.empty() && std::ranges::count(kind.arrays, name) == 0)
      throw OptionError{fmt::format("--{} has no effect on a state of {}", name, kind.name)};
  }
  if (!arguments.models.empty() && kind.name != RegressionSketch::kind)
    throw OptionError{fmt::format("--table has no effect on a state of {}", kind.name)};
  inputs_ = {path};
  job_.emplace(recipe_of(kind.name), std::move(state), hooks(kind));
  limit_heaps(job_->recipe().pass.memory);
}

Recipe TerminalJob::recipe_of(std::string_view kind) {
  Recipe recipe = Recipe::of_kind(kind);
  recipe.set(arguments_.settings, arguments_.parts);
  recipe.pass.threads = threads_within_limits(recipe.pass.threads);
  if (recipe.analyses.size() > 1 && !arguments_.report.empty())
    throw OptionError{"--report shows one model; use --table for several"};
  live_ = recipe.pass.every.has_value();
  return recipe;
}

JobHooks TerminalJob::hooks(const Kind& kind) {
  const auto is_whole = [&](std::string_view name) {
    return arguments_.array(name).ends_with(".npy");
  };
  // A report plots the first left vectors, or the first scores.
  const bool reports = !arguments_.report.empty();
  const bool plots_left = reports && std::ranges::count(kind.arrays, "left") > 0;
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
      .whole_vectors = is_whole("vectors") || is_whole("left") || is_whole("right") || plots_left,
      .bounded_lists = true,
      .scores = !arguments_.array("scores").empty(),
      .preview = reports};
}

std::shared_ptr<void> TerminalJob::enter(JobHooks::Phase phase) {
  Job& job = job_.value();
  if (phase == JobHooks::Phase::reading) {
    if (StopOnSignal::stopped()) job.stop();
    return std::make_shared<Progress>(job.ledger(), arguments_.inputs);
  }
  if (!job.solves_long()) return nullptr;
  // A solve that may take long listens for a signal of its own.
  struct LongSolve {
    StopOnSignal signals{};
    SolveMeter meter;
  };
  const auto solve = std::make_shared<LongSolve>();
  meter_ = &solve->meter;
  return solve;
}

Provenance TerminalJob::provenance() const {
  Recipe recipe = job_.value().recipe();
  const Kind& kind = recipe.analyses.front()->kind();
  Recipe defaults = Recipe::of_kind(kind.name);
  Provenance own{std::string{kind.name}, inputs_};
  const Fields table = recipe.fields();
  const std::vector<std::string> changed = table.changed_from(defaults.fields());
  for (const Field& field : table) {
    const bool is_threads = field.name == "threads";  // They have no bearing on the answer.
    if (!field.hidden && !is_threads && std::ranges::count(changed, field.name) > 0)
      own.options.push_back(spell_option(field.name, field.shown()));
  }
  own.options.erase(std::unique(own.options.begin(), own.options.end()), own.options.end());
  return own;
}

void TerminalJob::show(const Answer& answer) const {
  const Eigenpairs* const pairs = eigenpairs_of(answer);
  for (const auto& [name, path] : arguments_.arrays) {
    if (!path.empty()) write_array(name, path, answer);
  }
  if (!arguments_.report.empty()) write_file(arguments_.report, as_page(answer, provenance()));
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

void TerminalJob::show_all(std::span<const Answer> answers) const {
  for (const Answer& answer : answers) {
    if (&answer != answers.data() && !arguments_.json && !live_) print("\n");
    show(answer);
  }
  if (!arguments_.models.empty() && !answers.empty())
    write_file(arguments_.models, side_by_side(answers, table_style_of(arguments_.models)));
}

void run_pass(const Arguments& arguments, const Cluster& cluster) {
  TerminalJob job{arguments, cluster};
  const StopOnSignal signals{&*job};
  job.show_all(job->run(arguments.inputs));
}

}  // namespace weir::cli
