#include "decoder_team.hpp"

#include <algorithm>

#include "common/watchdog.hpp"

namespace weir::columnar {
namespace {

// More would only push each other out of the cache.
constexpr std::size_t blocks_ahead = 2;
// Enough for the whole of a usual row group.
constexpr std::size_t blocks_ahead_per_further_group = 16;

}  // namespace

DecoderTeam::DecoderTeam(std::vector<std::size_t> blocks, std::size_t columns, OpenColumn open,
                         const Resources& resources)
    : blocks_{std::move(blocks)},
      columns_{columns},
      open_{std::move(open)},
      pool_{resources.pool},
      groups_at_once_{(resources.threads + columns - 1) / columns},
      most_waiting_{columns *
                    (blocks_ahead + (groups_at_once_ - 1) * blocks_ahead_per_further_group)} {
  const std::size_t threads = std::min(resources.threads, blocks_.size() * columns);
  while (threads_.size() < threads) threads_.emplace_back([this] { work(); });
}

DecoderTeam::~DecoderTeam() {
  const std::lock_guard lock{mutex_};
  ending_ = true;
  task_possible_.notify_all();
}

arrow::ArrayVector DecoderTeam::next() {
  std::unique_lock lock{mutex_};
  block_decoded_.wait(lock, [&] { return is_block_decoded(); });
  Group& group = groups_.front();
  arrow::ArrayVector block;
  for (Lane& lane : group.lanes) {
    if (lane.pieces.empty()) std::rethrow_exception(lane.failure);
    block.push_back(std::move(lane.pieces.front()));
    lane.pieces.pop_front();
  }
  waiting_ -= columns_;
  group.given += columns_;
  if (group.given == group.tasks) groups_.pop_front();
  task_possible_.notify_all();
  return block;
}

bool DecoderTeam::is_block_decoded() const {
  const auto is_decoded = [](const Lane& lane) { return !lane.pieces.empty() || lane.failure; };
  if (groups_.empty()) return false;
  const Group& group = groups_.front();
  return group.begun >= group.given + columns_ && std::ranges::all_of(group.lanes, is_decoded);
}

void DecoderTeam::work() {
  std::unique_lock lock{mutex_};
  while (!ending_) {
    if (Group* const group = find_task()) {
      run_task(*group, lock);
    } else {
      task_possible_.wait(lock);
    }
  }
}

DecoderTeam::Group* DecoderTeam::find_task() {
  const bool may_run_ahead = waiting_ < most_waiting_ && !pool_.is_half_full();
  std::size_t in_progress = 0;
  for (Group& group : groups_) {
    if (group.begun == group.tasks) continue;
    ++in_progress;
    const bool is_awaited = &group == &groups_.front() && group.begun < group.given + columns_;
    if ((is_awaited || may_run_ahead) && !group.lanes[group.begun % columns_].busy) return &group;
  }
  const bool may_open = groups_.empty() || (may_run_ahead && in_progress < groups_at_once_);
  if (!may_open || next_group_ == blocks_.size()) return nullptr;
  groups_.push_back({next_group_, blocks_[next_group_] * columns_, std::vector<Lane>(columns_)});
  ++next_group_;
  return &groups_.back();
}

void DecoderTeam::run_task(Group& group, std::unique_lock<std::mutex>& lock) {
  const std::size_t column = group.begun++ % columns_;
  const bool is_last = group.begun + columns_ > group.tasks;
  ++waiting_;
  Lane& lane = group.lanes[column];
  if (!lane.failure) {
    lane.busy = true;
    lock.unlock();
    task_possible_.notify_one();
    std::shared_ptr<arrow::Array> piece;
    std::exception_ptr failure;
    try {
      if (!lane.read) lane.read = open_(group.number, column);
      piece = lane.read();
      if (is_last) lane.read = nullptr;  // Its pages make room for those of the next group.
    } catch (...) {
      failure = std::current_exception();
    }
    helper::heartbeat();
    lock.lock();
    lane.busy = false;
    lane.failure = failure;
    if (piece) lane.pieces.push_back(std::move(piece));
  }
  if (is_block_decoded()) block_decoded_.notify_one();
}

}  // namespace weir::columnar
