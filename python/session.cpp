#include "session.hpp"

#include <chrono>
#include <future>

#include <pybind11/pybind11.h>

#include <weir/engine/graph.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/operators/linalg/threads.hpp>

namespace weir::python {
namespace {

namespace py = pybind11;
using Clock = std::chrono::steady_clock;

constexpr auto signal_interval = std::chrono::milliseconds{50};

/// Keeps BLAS to one thread for each call while any session works. NumPy may share the library,
/// so its setting is put back afterwards.
class SingleThreadedBlas {
 public:
  SingleThreadedBlas() {
    const std::lock_guard lock{mutex};
    if (users == 0) before = set_blas_threads(1);
    ++users;
  }
  SingleThreadedBlas(const SingleThreadedBlas&) = delete;
  SingleThreadedBlas& operator=(const SingleThreadedBlas&) = delete;
  ~SingleThreadedBlas() {
    const std::lock_guard lock{mutex};
    if (--users == 0) set_blas_threads(before);
  }

 private:
  static inline std::mutex mutex;
  static inline int users = 0;
  static inline int before = 1;
};

void raise_pending_signal() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
}

}  // namespace

std::string spell_keyword(std::string_view name, std::string_view value) {
  std::string keyword{name};
  if (value.empty()) return keyword;
  if (value == "true" || value == "false") return keyword + (value == "true" ? "=True" : "=False");
  return parse_id(value) ? keyword.append("=").append(value)
                         : keyword.append("=\"").append(value) + '"';
}

Session::Session(const Recipe& recipe, const std::optional<State>& earlier, JobHooks hooks) {
  hooks.notice = [this](const std::string& notice) { note(notice); };
  hooks.may_save = true;
  hooks.watch = [checked = std::make_shared<Clock::time_point>()](const SolveProgress&) {
    if (Clock::now() - *checked < signal_interval) return true;
    raise_pending_signal();
    *checked = Clock::now();
    return true;
  };
  const py::gil_scoped_release released;
  if (earlier) {
    job_.emplace(recipe, *earlier, std::move(hooks));
  } else {
    job_.emplace(recipe, std::move(hooks));
  }
}

void Session::note(const std::string& notice) {
  const std::lock_guard lock{notices_mutex_};
  notices_.push_back(spell_hints(notice, spell_keyword));
}

std::vector<std::string> Session::take_notices() {
  const std::lock_guard lock{notices_mutex_};
  return std::exchange(notices_, {});
}

void Session::use(const std::function<void(Job&)>& action) {
  const py::gil_scoped_release released;
  const std::lock_guard lock{mutex_};
  const SingleThreadedBlas blas;
  action(job_.value());
}

void Session::use_to_read(const std::function<void(Job&)>& action) {
  use([&](Job& job) {
    auto pass = std::async(std::launch::async, [&] { action(job); });
    std::exception_ptr interruption;
    while (pass.wait_for(signal_interval) != std::future_status::ready) {
      try {
        if (!interruption) raise_pending_signal();
      } catch (const py::error_already_set&) {
        interruption = std::current_exception();
      }
      if (interruption) job.stop();
    }
    if (interruption) std::rethrow_exception(interruption);
    pass.get();
  });
}

void Session::read(const std::vector<std::string>& paths) {
  use_to_read([&](Job& job) { job.read(paths); });
}

void Session::take(Source source) {
  use_to_read([&](Job& job) { job.read(std::move(source)); });
}

ReadOptions Session::read_options() {
  ReadOptions options;
  use([&](const Job& job) { options = job.read_options(); });
  return options;
}

void Session::merge(Session& other) {
  if (&other == this) throw InputError{"the same data would be counted twice"};
  const py::gil_scoped_release released;
  const std::scoped_lock lock{mutex_, other.mutex_};
  job_.value().merge(other.job_.value().state());
}

Scores::Scores(Session& session, const Settings& solving, Settings reading)
    : session_{session}, reading_{std::move(reading)} {
  session.use([&](Job& job) { scoring_ = job.scoring(solving, [this] { ++undefined_rows; }); });
}

void Scores::read(const std::vector<std::string>& paths) {
  session_.use_to_read([&](Job& job) { job.score(scoring_, paths, *this, reading_); });
}

void Scores::take(Source source) {
  session_.use_to_read([&](Job& job) { job.score(scoring_, std::move(source), *this, reading_); });
}

ReadOptions Scores::read_options() {
  ReadOptions options;
  session_.use([&](const Job& job) { options = job.read_options(reading_); });
  if (!reading_.contains("categorical")) options.categorical.clear();
  return options;
}

void Scores::update(const Batch& batch) {
  if (batch.records() == 0) return;
  const std::size_t columns = batch.schema->columns.size();
  // Rows with names all come, and in their order.
  const std::size_t names = batch.schema->columns.front().categorical ? 1 : 0;
  if (!values.empty() && width != columns - names)
    throw InputError{"rows with and without ids cannot be mixed"};
  width = columns - names;
  for (std::size_t record = 0; record < batch.records(); ++record) {
    const std::span row = batch.table().subspan(record * columns + names, width);
    values.insert(values.end(), row.begin(), row.end());
  }
}

}  // namespace weir::python
