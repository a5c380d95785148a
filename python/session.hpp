#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/jobs/job.hpp>

namespace weir::python {

/// memory="2G" or header=False: a SpellOption.
std::string spell_keyword(std::string_view name, std::string_view value);

/// Where the data of one call goes.
class Intake {
 public:
  virtual ~Intake() = default;

  virtual void read(const std::vector<std::string>& paths) = 0;
  virtual void take(Source source) = 0;
  [[nodiscard]] virtual ReadOptions read_options() = 0;
};

/// A job that any Python thread may use. Every method is called with the GIL, releases it while it
/// works, and lets Ctrl-C through.
class Session final : public Intake {
 public:
  /// It sets the hooks for notices and for progress itself.
  Session(const Recipe& recipe, const std::optional<State>& earlier, JobHooks hooks = {});

  void read(const std::vector<std::string>& paths) override;
  void take(Source source) override;
  [[nodiscard]] ReadOptions read_options() override;

  void use(const std::function<void(Job&)>& action);

  /// The same for an action that reads, which Ctrl-C stops.
  void use_to_read(const std::function<void(Job&)>& action);

  void merge(Session& other);

  /// What the job has had to say since the last call.
  std::vector<std::string> take_notices();

 private:
  void note(const std::string& notice);

  std::mutex mutex_;
  std::mutex notices_mutex_;
  std::vector<std::string> notices_;
  std::optional<Job> job_;
};

/// Collects the fitted values or the scores of new rows.
class Scores final : public Intake, private Sink {
 public:
  Scores(Session& session, const Settings& solving, Settings reading);

  void read(const std::vector<std::string>& paths) override;
  void take(Source source) override;
  [[nodiscard]] ReadOptions read_options() override;

  std::vector<double> values;  ///< Row by row.
  std::size_t width = 1;
  std::atomic<std::uint64_t> undefined_rows = 0;

 private:
  void update(const Batch& batch) override;

  Session& session_;
  Settings reading_;
  Scoring scoring_;
};

}  // namespace weir::python
