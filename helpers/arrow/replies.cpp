#include "replies.hpp"

#include <arrow/buffer.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/key_value_metadata.h>

#include "common/watchdog.hpp"
#include "plain.hpp"

namespace weir::columnar {
namespace {

using Bytes = std::span<const char>;

template <typename T>
Bytes bytes_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// The length of weir's next message.
std::optional<std::uint64_t> receive_length() {
  std::uint64_t length = 0;
  if (!helper::receive({reinterpret_cast<char*>(&length), sizeof(length)})) return std::nullopt;
  return length;
}

template <typename Offset>
std::array<std::int64_t, 2> text_sizes(const arrow::ArrayData& data) {
  return {(data.length + 1) * std::int64_t{sizeof(Offset)}, data.GetValues<Offset>(1)[data.length]};
}

/// Only as much of each as holds the rows.
std::array<Bytes, 3> buffers_of(const arrow::Array& column) {
  const arrow::ArrayData& data = *column.data();
  const arrow::Type::type type = column.type_id();
  if (type == arrow::Type::NA) return {};
  std::array<std::int64_t, 2> sizes{};
  if (arrow::is_binary_like(type)) {
    sizes = text_sizes<std::int32_t>(data);
  } else if (arrow::is_large_binary_like(type)) {
    sizes = text_sizes<std::int64_t>(data);
  } else {
    sizes[0] = arrow::bit_util::BytesForBits(data.length * data.type->bit_width());
  }
  const auto start_of = [&](std::size_t buffer, std::int64_t size) {
    if (size == 0) return Bytes{};
    return Bytes{data.buffers[buffer]->data_as<char>(), static_cast<std::size_t>(size)};
  };
  const std::int64_t validity =
      column.null_count() > 0 ? arrow::bit_util::BytesForBits(data.length) : 0;
  return {start_of(0, validity), start_of(1, sizes[0]), start_of(2, sizes[1])};
}

class StreamFromWeir final : public arrow::io::InputStream {
 public:
  StreamFromWeir(helper::Channel& channel, LimitedPool& pool) : channel_{channel}, pool_{pool} {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }

  arrow::Result<std::int64_t> Read(std::int64_t size, void* into) override {
    const std::int64_t start = position_;
    std::span rest{static_cast<char*>(into), static_cast<std::size_t>(size)};
    while (!rest.empty()) {
      channel_.write_value(Reply{Reply::Kind::wants_bytes, rest.size()});
      channel_.flush();
      const std::uint64_t length = receive_length().value_or(0);
      if (length == 0 || length > rest.size() || !helper::receive(rest.first(length))) break;
      rest = rest.subspan(length);
      position_ += static_cast<std::int64_t>(length);
      helper::heartbeat();
    }
    return position_ - start;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size, &pool_));
    ARROW_ASSIGN_OR_RAISE(const std::int64_t length, Read(size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(length, false));
    return std::shared_ptr<arrow::Buffer>{std::move(buffer)};
  }

 private:
  helper::Channel& channel_;
  LimitedPool& pool_;
  std::int64_t position_ = 0;
};

}  // namespace

std::optional<Request> next_request() {
  std::string packed(receive_length().value_or(0), '\0');
  if (packed.empty() || !helper::receive(packed)) return std::nullopt;
  return nlohmann::json::from_msgpack(packed).get<Request>();
}

void send_table(helper::Channel& channel, const Table& table) {
  TableHead head{.rows = table.rows};
  for (const auto& field : table.schema->fields()) head.fields.push_back(describe(*field));
  if (const auto& metadata = table.schema->metadata())
    head.pandas = metadata->Get("pandas").ValueOr("");
  std::string packed;
  nlohmann::json::to_msgpack(head, packed);
  channel.set_progress(0, 1);
  channel.write_value(Reply{Reply::Kind::table, packed.size()});
  channel.write(packed);
  channel.flush();
}

BlockSender::BlockSender(helper::Channel& channel, const Resources& resources)
    : channel_{channel}, resources_{resources}, held_(resources.shared.slots().size()) {}

void BlockSender::send(const Block& block) {
  const BlockHead head{block.first_row, static_cast<std::uint64_t>(block.rows)};
  std::vector<ColumnHead> heads(block.columns.size());
  std::vector<Bytes> pieces{bytes_of(std::span{&head, 1}), bytes_of(std::span{heads})};
  std::vector<std::array<Bytes, 3>> buffers;
  std::size_t size = pieces[0].size() + pieces[1].size();
  for (const auto& column : block.columns) {
    for (const Bytes buffer : buffers.emplace_back(buffers_of(*column))) size += buffer.size();
  }
  const bool fits_slot = size <= Slot::capacity && !held_.empty();
  arrow::ArrayVector held;
  for (std::size_t at = 0; at < heads.size(); ++at) {
    auto& [validity, values, text] = buffers[at];
    if (const auto offset = resources_.shared.offset_of(values.data()); offset && fits_slot) {
      heads[at].shared_offset = *offset;
      size -= std::exchange(values, {}).size();
      held.push_back(block.columns[at]);
    }
    heads[at].nulls = static_cast<std::uint64_t>(block.columns[at]->null_count());
    heads[at].buffer_bytes = {validity.size(), values.size(), text.size()};
    pieces.insert(pieces.end(), {validity, values, text});
  }

  channel_.set_progress(static_cast<std::uint64_t>(block.progress * helper::whole_file),
                        helper::whole_file);
  if (fits_slot) {
    send_in_slot(pieces, size, std::move(held));
  } else {
    // weir holds it, and the end of the one before it.
    const auto room = resources_.pool.set_aside(2 * size, "a block of its rows");
    channel_.write_value(Reply{Reply::Kind::block, size});
    for (const Bytes piece : pieces) channel_.write(piece);
  }
  channel_.flush();
}

void BlockSender::send_in_slot(std::span<const Bytes> pieces, std::size_t size,
                               arrow::ArrayVector held) {
  const std::span<Slot> slots = resources_.shared.slots();
  while (::sem_wait(&slots[next_slot_].is_free) != 0) {
  }
  // The sooner their memory is used again, the more of it is still in the cache.
  for (std::size_t at = 0; at < slots.size(); ++at) {
    int is_free = 0;
    if (::sem_getvalue(&slots[at].is_free, &is_free) == 0 && is_free > 0) held_[at].clear();
  }
  held_[next_slot_] = std::move(held);
  char* end = slots[next_slot_].bytes.data();
  for (const Bytes piece : pieces) end = std::copy(piece.begin(), piece.end(), end);
  channel_.write_value(Reply{Reply::Kind::block_in_slot, size, next_slot_});
  next_slot_ = (next_slot_ + 1) % slots.size();
}

void send_end(helper::Channel& channel) {
  channel.write_value(Reply{Reply::Kind::end});
  channel.flush();
}

std::shared_ptr<arrow::io::InputStream> stream_from_weir(helper::Channel& channel,
                                                         LimitedPool& pool) {
  return std::make_shared<StreamFromWeir>(channel, pool);
}

}  // namespace weir::columnar
