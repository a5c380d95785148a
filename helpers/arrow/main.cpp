// weir-arrow reads Parquet and Arrow files for weir, one after the other, as messages.hpp
// describes.
#include <algorithm>

#include <arrow/util/thread_pool.h>
#include <fmt/format.h>
#include <parquet/exception.h>
#include <sched.h>

#include "common/watchdog.hpp"
#include "replies.hpp"

namespace weir::columnar {
namespace {

// The rest of the room is for gaps in the heap, and for what Arrow keeps outside the pool.
constexpr double pool_share = 0.9;

class Session {
 public:
  Session(helper::Channel& channel, const Resources& resources)
      : channel_{channel}, resources_{resources}, sender_{channel, resources} {}

  void answer(const Request& request) {
    switch (request.verb) {
      case Request::Verb::open:
        open(request);
        return;
      case Request::Verb::sample:
        sample(request);
        return;
      case Request::Verb::read:
        read(request);
        return;
    }
  }

 private:
  void open(const Request& request) {
    piped_ = request.path.empty();
    if (piped_) {
      table_ = open_ipc(stream_from_weir(channel_, resources_.pool), resources_);
    } else if (request.form == ColumnarForm::parquet) {
      table_ = open_parquet(request.path, resources_);
    } else {
      table_ = open_ipc(request.path, request.form, resources_);
    }
    send_table(channel_, *table_);
  }

  void sample(const Request& request) {
    scan_ = table_->scan(request);
    scanned_ = request.columns;
    block_ = scan_->next();
    if (!block_) {
      send_end(channel_);
      return;
    }
    // Until the rows are asked for, there is no progress.
    Block first = *block_;
    first.progress = 0;
    sender_.send(first);
  }

  void read(const Request& request) {
    const bool goes_on =
        request.columns == scanned_ && request.first_row == 0 && request.parts == 1;
    if (!goes_on && !piped_) {
      block_.reset();
      scan_.reset();
      scan_ = table_->scan(request);
      scanned_ = request.columns;
      block_ = scan_->next();
    }
    while (block_) {
      if (block_->first_row + static_cast<std::uint64_t>(block_->rows) > request.first_row) {
        keep_only(request.columns);
        sender_.send(*block_);
      }
      helper::heartbeat();
      block_.reset();  // It may hold a whole record batch.
      block_ = scan_->next();
    }
    scan_.reset();
    table_.reset();
    send_end(channel_);
  }

  void keep_only(const std::vector<std::size_t>& columns) {
    arrow::ArrayVector kept;
    for (std::size_t at = 0; at < scanned_.size(); ++at) {
      if (std::ranges::binary_search(columns, scanned_[at])) kept.push_back(block_->columns[at]);
    }
    block_->columns = std::move(kept);
  }

  helper::Channel& channel_;
  Resources resources_;
  BlockSender sender_;
  std::unique_ptr<Table> table_;
  std::unique_ptr<Scan> scan_;
  std::vector<std::size_t> scanned_;  // Its columns.
  std::optional<Block> block_;
  bool piped_ = false;
};

void answer_requests(helper::Channel& channel, const std::vector<std::string>& arguments) {
  check(arrow::SetCpuThreadPoolCapacity(static_cast<int>(channel.threads())));
  helper::allow_time_for(channel.spare());
  // They are never destroyed, since threads may still be decoding when a fault is reported.
  auto& pool =
      *new LimitedPool{static_cast<std::size_t>(static_cast<double>(channel.spare()) * pool_share)};
  auto& shared = *new SharedMemory{{std::stoul(arguments.at(0)), std::stoul(arguments.at(1))}};
  auto& session = *new Session{channel, {pool, shared, channel.threads()}};
  const auto refuse = [&](std::size_t bytes, std::string_view what) {
    const auto room = static_cast<std::size_t>(static_cast<double>(bytes) / pool_share);
    channel.claim(std::max(room, channel.spare() + 1), what);
  };
  const auto report = [&](std::string_view cause) {
    if (pool.refused() > 0) refuse(pool.refused(), "reading it");
    throw std::runtime_error{
        fmt::format("it seems to be damaged: {}", cause.substr(0, cause.find('\n')))};
  };
  try {
    while (const std::optional<Request> request = next_request()) session.answer(*request);
  } catch (const NoRoom& lack) {
    refuse(lack.bytes, lack.what());
  } catch (const Fault& fault) {
    report(fault.what());
  } catch (const parquet::ParquetException& fault) {
    report(fault.what());
  }
}

}  // namespace
}  // namespace weir::columnar

int main(int count, char** words) {
  weir::columnar::prepare_memory();
  // weir has as many threads again. These then wait for their turn, and do not push in on waking.
  const sched_param no_priority{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
  weir::helper::serve(count, words, weir::columnar::answer_requests);
}
