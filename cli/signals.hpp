#pragma once

#include <weir/jobs/job.hpp>

namespace weir::cli {

/// While it lives, SIGINT and SIGTERM ask the work in hand to stop. The next one ends the process,
/// unless another piece of work has begun to listen by then.
class StopOnSignal {
 public:
  /// A job, if there is one, is stopped by the signal itself.
  explicit StopOnSignal(Job* job = nullptr);
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal();

  [[nodiscard]] static bool stopped();
};

}  // namespace weir::cli
