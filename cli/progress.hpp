#pragma once

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include <weir/io/ledger.hpp>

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

}  // namespace weir::cli
