#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <weir/engine/sketch.hpp>
#include <weir/io/read_options.hpp>
#include <weir/io/state_file.hpp>

namespace weir::python {

/// Fills a batch with the next records, and returns false when there are none left.
using NextBatch = std::function<bool(Batch&)>;

/// Lets Ctrl-C through to work that runs without the GIL.
class SignalCheck {
 public:
  /// Throws a pending KeyboardInterrupt, but looks only a few times a second.
  void now_and_then();

 private:
  std::chrono::steady_clock::time_point checked_ = std::chrono::steady_clock::now();
};

/// A sketch and the account of its inputs, which any Python thread may use. Every method is
/// called with the GIL, releases it while it works, and lets Ctrl-C through.
class Session {
 public:
  template <typename Kind>
  explicit Session(Kind sketch) : kind{Kind::kind}, memory_{sketch.options().memory} {
    if constexpr (requires { sketch.options().weights; }) weights = sketch.options().weights;
    if constexpr (requires { sketch.options().preprocessing; }) {
      steps_ = sketch.options().preprocessing.operators();
      transposed = sketch.options().preprocessing.samples_in_columns;
    }
    sketch_ = std::make_unique<Kind>(std::move(sketch));
  }

  static std::unique_ptr<Session> restore(const State& state, const ScratchOptions& scratch = {});

  /// Returns what the reader had to say about the files.
  std::vector<std::string> read(const std::vector<std::string>& paths, ReadOptions options);
  void push(const NextBatch& next);
  void merge(Session& other);

  /// Runs `action` on the sketch and its inputs.
  void use(const std::function<void(Sketch&, std::vector<InputRecord>&)>& action);

  std::string kind;
  std::string weights;
  bool transposed = false;
  int threads = 0;
  Recipe recipe;  ///< Of a loaded state, to be saved with it again.

 private:
  std::unique_ptr<Sketch> sketch_;
  std::vector<InputRecord> inputs_;
  std::size_t memory_;
  std::vector<Operator> steps_;
  std::mutex mutex_;
};

}  // namespace weir::python
