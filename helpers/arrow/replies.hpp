#pragma once

#include <memory>
#include <optional>

#include "common/channel.hpp"
#include "table.hpp"

// The helper's side of messages.hpp.
namespace weir::columnar {

/// Nothing once weir has no more.
std::optional<Request> next_request();

void send_table(helper::Channel& channel, const Table& table);
void send_end(helper::Channel& channel);

/// Fills the slots in turn. A block that is too large for them goes through the pipe.
class BlockSender {
 public:
  BlockSender(helper::Channel& channel, std::size_t slots, LimitedPool& pool);

  void send(const Block& block);

 private:
  helper::Channel& channel_;
  LimitedPool& pool_;
  std::span<Slot> slots_;
  std::size_t next_slot_ = 0;
};

/// The bytes of an input that only weir can read.
std::shared_ptr<arrow::io::InputStream> stream_from_weir(helper::Channel& channel,
                                                         LimitedPool& pool);

}  // namespace weir::columnar
