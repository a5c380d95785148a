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
  BlockSender(helper::Channel& channel, const Resources& resources);

  void send(const Block& block);

 private:
  void send_in_slot(std::span<const std::span<const char>> pieces, std::size_t size,
                    arrow::ArrayVector held);

  helper::Channel& channel_;
  Resources resources_;
  std::vector<arrow::ArrayVector> held_;  // For each slot, the columns that weir reads in the heap.
  std::size_t next_slot_ = 0;
};

/// The bytes of an input that only weir can read.
std::shared_ptr<arrow::io::InputStream> stream_from_weir(helper::Channel& channel,
                                                         LimitedPool& pool);

}  // namespace weir::columnar
