#include "session.hpp"

#include <chrono>
#include <future>

#include <pybind11/pybind11.h>

#include <weir/engine/graph.hpp>
#include <weir/io/open.hpp>
#include <weir/operators/any_sketch.hpp>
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

void SignalCheck::now_and_then() {
  if (Clock::now() - checked_ < signal_interval) return;
  raise_pending_signal();
  checked_ = Clock::now();
}

std::unique_ptr<Session> Session::restore(const State& state, const ScratchOptions& scratch) {
  auto session =
      std::visit([](auto sketch) { return std::make_unique<Session>(std::move(sketch)); },
                 restore_sketch(state.sketch, scratch));
  session->recipe = state.recipe;
  session->inputs_ = state.inputs;
  return session;
}

void Session::use(const std::function<void(Sketch&, std::vector<InputRecord>&)>& action) {
  const py::gil_scoped_release released;
  const std::lock_guard lock{mutex_};
  const SingleThreadedBlas blas;
  with_threads(threads, [&] { action(*sketch_, inputs_); });
}

std::vector<std::string> Session::read(const std::vector<std::string>& paths, ReadOptions options) {
  std::vector<std::string> notices;
  use([&](Sketch& sketch, std::vector<InputRecord>& inputs) {
    Ledger ledger{inputs};
    options.ledger = &ledger;
    options.transpose = transposed;
    options.interleave = true;
    options.notice = [&](const std::string& notice) { notices.push_back(notice); };
    Graph graph{{.memory = memory_, .threads = threads}};
    for (const Operator& step : steps_) graph.then(step);
    auto pass =
        std::async(std::launch::async, [&] { graph.into(sketch).run(open_all(paths, options)); });
    std::exception_ptr interruption;
    while (pass.wait_for(signal_interval) != std::future_status::ready) {
      try {
        if (!interruption) raise_pending_signal();
      } catch (const py::error_already_set&) {
        interruption = std::current_exception();
        graph.stop();
      }
    }
    inputs = ledger.records();
    if (interruption) std::rethrow_exception(interruption);
    pass.get();
  });
  return notices;
}

void Session::push(const NextBatch& next) {
  use([&](Sketch& sketch, std::vector<InputRecord>& inputs) {
    Batch batch;
    std::uint64_t records = 0;
    try {
      for (SignalCheck signals; next(batch); batch.clear()) {
        const std::size_t count = batch.records();
        for (const Operator& step : steps_) step(batch);
        sketch.update(batch);
        records += count;
        signals.now_and_then();
      }
    } catch (const RecordError& error) {
      inputs.push_back({.name = "an array", .records = records + error.record()});
      throw InputError{"record " + std::to_string(records + error.record()) +
                       ", counting from 0: " + error.what()};
    } catch (...) {
      if (records > 0) inputs.push_back({.name = "an array", .records = records});
      throw;
    }
  });
}

void Session::merge(Session& other) {
  if (&other == this) throw InputError{"the same data would be counted twice"};
  const py::gil_scoped_release released;
  const std::scoped_lock lock{mutex_, other.mutex_};
  std::vector<InputRecord> inputs = inputs_;
  add_disjoint(inputs, other.inputs_);
  sketch_->merge(other.sketch_->snapshot());
  inputs_ = std::move(inputs);
}

}  // namespace weir::python
