#pragma once

#include <atomic>
#include <optional>

#include <weir/engine/graph.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/jobs/feature_names.hpp>
#include <weir/jobs/job.hpp>

namespace weir {

/// What a Job holds. job.cpp begins, merges and saves it, pass.cpp feeds it, and answers.cpp
/// solves.
struct Job::Parts {
  Parts(Recipe chosen, JobHooks host, Cluster ranks);

  [[nodiscard]] const PassOptions& pass() const { return recipe.pass; }
  [[nodiscard]] const Analysis& analysis(std::size_t at) const { return *recipe.analyses.at(at); }
  /// Of each sketch.
  [[nodiscard]] Provisions provisions() const;
  [[nodiscard]] std::size_t memory_of_each() const { return provisions().memory; }
  [[nodiscard]] bool has_last_lines() const;

  void begin(std::vector<State> earlier);
  void begin_sketches(std::size_t input_count);
  [[nodiscard]] State state_of(std::size_t at, std::vector<InputRecord> records) const;
  void save(std::vector<InputRecord>& records, bool last);
  void keep_partial() const;

  /// The ledger's records, with the filter of this pass applied to their last lines.
  [[nodiscard]] std::vector<InputRecord> filtered(std::vector<InputRecord> records) const;

  /// Puts the held last lines into the sketches for good.
  void count_last_lines();

  /// Runs the graph until it ends or stop() is called.
  void run(Graph& graph, Source source);

  /// A copy of a sketch, which takes the held last lines of `records` too.
  [[nodiscard]] std::unique_ptr<Sketch> copy_of(std::size_t at,
                                                const std::vector<InputRecord>& records) const;
  [[nodiscard]] Answer solve(const Analysis& by, const Sketch& sketch,
                             const std::vector<InputRecord>& records, SolveContext context) const;

  /// For the thread that gives answers while `graph` runs.
  [[nodiscard]] Answer live_answer(std::size_t at, Graph& graph) const;

  Recipe recipe;
  JobHooks hooks;
  Cluster cluster;
  std::vector<std::unique_ptr<Sketch>> sketches;
  bool untouched = true;  ///< The sketches have neither read nor merged anything.
  std::optional<FeatureNames> names;

  std::vector<InputRecord> inputs;  ///< During a pass, the ledger has them.
  Ledger ledger;
  std::string only_input;  ///< For messages, if there is just one.
  /// Tells the batches that the host has handed to this job from those of any other.
  std::uint64_t identity;

  std::optional<PathClaim> claim;
  std::vector<std::unique_ptr<StateWriter>> writers;
  std::chrono::steady_clock::time_point faded_at = std::chrono::steady_clock::now();
  std::atomic<Graph*> running = nullptr;
};

}  // namespace weir
