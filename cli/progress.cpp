#include "progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>

#include <fmt/format.h>
#include <unistd.h>

#include <weir/engine/memory.hpp>
#include <weir/io/open.hpp>
#include <weir/jobs/periodic.hpp>

namespace weir::cli {
namespace {

constexpr std::chrono::milliseconds redraw_interval{200};

std::string clock_time(double seconds) {
  const auto whole = std::lround(std::min(seconds, 1e9));
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(const Ledger& ledger, const std::vector<std::string>& inputs) : ledger_{ledger} {
  if (::isatty(STDERR_FILENO) == 0) return;
  for (const std::string& input : inputs) {
    std::error_code stream;
    total_ += stored_bytes(input, stream);
    if (!stream) continue;
    total_ = 0;
    break;
  }
  thread_ = repeat(redraw_interval, [this] { draw(false); });
}

Progress::~Progress() {
  thread_ = {};
  if (drawn_) draw(true);
}

void Progress::draw(bool last) {
  constexpr std::size_t width = 24;
  const std::uint64_t bytes = ledger_.bytes_read;
  const double seconds =
      std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  const double rate = static_cast<double>(bytes) / seconds;
  std::string line = fmt::format("{} in {:.1f} s, {}/s", format_bytes(bytes), seconds,
                                 format_bytes(static_cast<std::size_t>(rate)));
  if (total_ > 0 && bytes > 0 && !last) {
    const double done = std::min(1.0, static_cast<double>(bytes) / static_cast<double>(total_));
    line = fmt::format("[{:<{}}] {:3.0f}%  {}, {} left",
                       std::string(static_cast<std::size_t>(done * width), '#'), width, 100 * done,
                       line, clock_time(seconds * (1 - done) / done));
  }
  std::fputs(fmt::format("\r{}\x1b[K{}", line, last ? "\n" : "").c_str(), stderr);
  drawn_ = true;
}

SolveMeter::SolveMeter() {
  if (::isatty(STDERR_FILENO) != 0) thread_ = repeat(redraw_interval, [this] { draw(); });
}

SolveMeter::~SolveMeter() {
  thread_ = {};
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void SolveMeter::show(const SolveProgress& progress) {
  const std::lock_guard lock{mutex_};
  latest_ = progress;
}

void SolveMeter::draw() {
  constexpr std::array stages{"Checking the sketch's answer", "Numbering the rows",
                              "Sorting the entries", "", "Going through the kept rows"};
  const std::lock_guard lock{mutex_};
  if (!latest_) return;
  const double seconds =
      std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  const std::string doing =
      latest_->stage == SolveStage::iterating
          ? fmt::format("{} of {} pairs after {} products (Ctrl-C shows them)", latest_->converged,
                        latest_->wanted, latest_->products)
          : stages.at(static_cast<std::size_t>(latest_->stage));
  std::fputs(fmt::format("\r{}, {}\x1b[K", doing, clock_time(seconds)).c_str(), stderr);
  drawn_ = true;
}

}  // namespace weir::cli
