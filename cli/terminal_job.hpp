#pragma once

#include <optional>

#include <weir/jobs/job.hpp>

#include "answer_files.hpp"
#include "arguments.hpp"
#include "progress.hpp"

namespace weir::cli {

/// A job whose notices, progress and answers go where the arguments say.
class TerminalJob {
 public:
  /// For the command of a kind.
  TerminalJob(const Arguments& arguments, const Cluster& cluster);

  /// From the state at `path`.
  TerminalJob(const Arguments& arguments, const std::string& path);
  TerminalJob(const Arguments& arguments, const std::string& path, State state);

  Job& operator*() { return job_.value(); }
  Job* operator->() { return &job_.value(); }

  void show(const Answer& answer) const;
  void show_all(std::span<const Answer> answers) const;

 private:
  [[nodiscard]] Recipe recipe_of(std::string_view kind);
  [[nodiscard]] JobHooks hooks(const Kind& kind);
  [[nodiscard]] Provenance provenance() const;
  [[nodiscard]] std::shared_ptr<void> enter(JobHooks::Phase phase);

  const Arguments& arguments_;
  std::vector<std::string> inputs_;
  bool live_ = false;
  SolveMeter* meter_ = nullptr;
  std::optional<Job> job_;
};

/// With the scratch that the arguments name.
State load(const Arguments& arguments, const std::string& path);

}  // namespace weir::cli
