#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <weir/io/ledger.hpp>
#include <weir/operators/eigen/eigen_options.hpp>

namespace weir::cli {

/// A bar with the rate and the time left, drawn while it lives if standard error is a terminal.
class Progress {
 public:
  Progress(const Ledger& ledger, const std::vector<std::string>& inputs);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void draw(bool last);

  const Ledger& ledger_;
  std::uint64_t total_ = 0;  // Unknown if any input is a stream.
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool drawn_ = false;
  std::jthread thread_;
};

/// The stage of a solve and how far it is, drawn while it lives if standard error is a terminal.
class SolveMeter {
 public:
  SolveMeter();
  SolveMeter(const SolveMeter&) = delete;
  SolveMeter& operator=(const SolveMeter&) = delete;
  ~SolveMeter();

  void show(const SolveProgress& progress);

 private:
  void draw();

  std::mutex mutex_;
  std::optional<SolveProgress> latest_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool drawn_ = false;
  std::jthread thread_;
};

}  // namespace weir::cli
