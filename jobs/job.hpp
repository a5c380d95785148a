#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <weir/engine/source.hpp>
#include <weir/io/state_file.hpp>
#include <weir/jobs/answer.hpp>
#include <weir/jobs/cluster.hpp>
#include <weir/jobs/recipe.hpp>

namespace weir {

/// How a job talks to its host. Each may be called from another thread.
struct JobHooks {
  enum class Phase : std::uint8_t { reading, solving };

  /// Choices that were made for the user, and faults that did not end the pass.
  std::function<void(const std::string&)> notice = [](const std::string&) {};
  /// Told the bound address once producers can connect.
  std::function<void(const std::string&)> listening = [](const std::string&) {};
  /// Each live answer. An IoError from it ends the reading in good order.
  std::function<void(const Answer&)> answered = [](const Answer&) {};
  /// The answers of a pass whose state could not be saved, before that error is thrown.
  std::function<void(const Answer&)> unsaved = [](const Answer&) {};
  /// As PairOptions::watch, for answers that are not live.
  std::function<bool(const SolveProgress&)> watch{};
  /// What it returns is kept until that phase ends.
  std::function<std::shared_ptr<void>(Phase)> enter = [](Phase) { return nullptr; };

  bool whole_vectors = false;  ///< As in PairOptions.
  bool bounded_lists = false;
  bool scores = false;
  bool preview = false;  ///< As in PcaOptions.
  /// The host may ask for the state even though the recipe saves none.
  bool may_save = false;
};

/// The sketches of a recipe, with the account of what went into them. It is the one pass that the
/// command, Python, MPI and C++ hosts run. But for stop() and ledger(), one thread may use it at a
/// time.
class Job {
 public:
  /// Goes on from the recipe's `resume`, if it has one. Throws an OptionError for an option that is
  /// out of range or has no effect.
  explicit Job(Recipe recipe, JobHooks hooks = {}, Cluster cluster = {});

  /// Goes on from that state, which supplies the options that the recipe leaves alone.
  Job(Recipe recipe, State earlier, JobHooks hooks = {});

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// read() and then finish().
  std::vector<Answer> run(const std::vector<std::string>& inputs = {});

  /// One pass over the inputs, or over the producers of `listen`. Files that were read before go on
  /// where they stopped. After a fault the sketches hold the records before it, and so does the
  /// recipe's `save` with ".partial" after it.
  void read(const std::vector<std::string>& inputs);
  void read(Source source);

  /// Sets the options of reading anew. Those that a state keeps stay as they are unless they are
  /// named, and the others go back to their defaults.
  void set_reading(const Settings& settings);

  /// For a source that the host opens itself.
  [[nodiscard]] ReadOptions read_options(const Settings& changes = {}) const;

  /// Saves the state if the recipe says so, and gives one answer for each analysis. In a cluster,
  /// only rank 0 gets any.
  std::vector<Answer> finish();

  /// The answer of one analysis for the data so far, with those changes to its solve.
  Answer answer(std::size_t analysis = 0, const Settings& solving = {}, bool whole_vectors = false,
                bool scores = false);

  /// Solves for the fitted values or the scores of new rows. `on_undefined` is called for each row
  /// that a fit cannot estimate, from any thread.
  Scoring scoring(const Settings& solving = {}, const std::function<void()>& on_undefined = {});

  /// Sends those of the inputs to `into`. The recipe's `where` holds unless `reading` has another.
  void score(const Scoring& scoring, const std::vector<std::string>& inputs, Sink& into,
             const Settings& reading = {});
  void score(const Scoring& scoring, Source source, Sink& into, const Settings& reading = {});

  /// Asks the reading in hand to end early. Safe in a signal handler.
  void stop() noexcept;

  /// These are for a job of one analysis. They throw, and change nothing, if the data would be
  /// counted twice or the options disagree.
  void merge(const State& other);
  void subtract(const State& other);

  void fade(double factor);

  /// Its arrays are valid until the next change to the job.
  [[nodiscard]] State state(std::size_t analysis = 0) const;

  /// Throws if another process saves to that path, or if it holds anything but a state.
  void save(const std::string& path) const;

  /// Whether every input was read to its end.
  [[nodiscard]] bool complete() const;

  /// Whether an answer may take long.
  [[nodiscard]] bool solves_long() const;

  [[nodiscard]] const Recipe& recipe() const;

  /// Of the pass in hand, for its progress.
  [[nodiscard]] const Ledger& ledger() const;

  struct Parts;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir
