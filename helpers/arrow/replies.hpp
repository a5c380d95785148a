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
void send_block(helper::Channel& channel, const Block& block, LimitedPool& pool);
void send_end(helper::Channel& channel);

/// The bytes of an input that only weir can read.
std::shared_ptr<arrow::io::InputStream> stream_from_weir(helper::Channel& channel,
                                                         LimitedPool& pool);

}  // namespace weir::columnar
