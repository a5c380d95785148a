#include <algorithm>
#include <mutex>

#include <weir/engine/error.hpp>
#include <weir/io/columnar/arrow_link.hpp>
#include <weir/io/columnar/arrow_program.hpp>

namespace weir {
namespace {

using columnar::Reply;

// The code and the tables of the helper's libraries, once it has dropped what only loading needs.
constexpr std::size_t helper_code_bytes = 26_MiB;
constexpr std::size_t fixed_bytes =
    helper_code_bytes + columnar::blocks_in_weir * columnar::usual_block_bytes;
// For the window, and for the windows of producers that wait for their turn.
constexpr std::size_t window_bytes = 2_MiB;
// Producers come and go, so one of them takes only this, or a quarter of the allowance.
constexpr std::size_t producer_bytes = 64_MiB;
constexpr std::size_t handed_bytes = 256_KiB;

}  // namespace

/// Fresh pages for each block would cost more than filling them.
struct ArrowLink::SpareBuffers : std::enable_shared_from_this<SpareBuffers> {
  std::shared_ptr<Buffer<char>> lend(std::size_t size) {
    auto buffer = std::make_unique<Buffer<char>>();
    if (const std::lock_guard lock{mutex}; spare.capacity() >= size) buffer->swap(spare);
    buffer->resize(size);
    return {buffer.release(), [self = shared_from_this()](Buffer<char>* returned) {
              const std::unique_ptr<Buffer<char>> owned{returned};
              const std::lock_guard lock{self->mutex};
              if (returned->capacity() > self->spare.capacity()) returned->swap(self->spare);
            }};
  }

  std::mutex mutex;
  Buffer<char> spare;
};

ArrowLink::ArrowLink(Window& window, std::shared_ptr<Descriptor> file)
    : window_{window},
      lease_{window.allowance(), Lease::Use::decompressor},
      others_bytes_{window_bytes + window.stream()->footprint()},
      spare_{std::make_shared<SpareBuffers>()} {
  Allowance& allowance = *window.allowance();
  // Otherwise the budget would be raised for nothing.
  find_helper(arrow_program);
  const std::size_t least = others_bytes_ + fixed_bytes + helper::least_room;
  // Files that share the allowance are then read in turn, by one helper.
  if (allowance.room() < least || allowance.shares > 1)
    refuse("reading Parquet or Arrow", helper::least_room);
  std::size_t taken = allowance.room() - others_bytes_;
  if (allowance.while_waiting) taken = std::min(taken, std::max(producer_bytes, taken / 4));
  lease_.resize(taken, "reading Parquet or Arrow");
  room_ = taken - fixed_bytes;

  if (allowance.idle_helper) helper_.swap(allowance.idle_helper);
  if (!helper_ || helper_->room() != room_) {
    helper_.reset();
    helper_ = std::make_shared<RunningHelper>(arrow_program, allowance.threads(), room_);
  }
  helper_->report_to(std::move(file));
  helper_->on_memory = [this](std::size_t bytes, const std::string& what) {
    if (bytes > room_) refuse(what, bytes);
  };
}

void ArrowLink::refuse(std::string_view what, std::size_t buffer_bytes) const {
  // Later pages or batches may be larger than those that were seen.
  constexpr double margin = 1.25;
  const Allowance& allowance = *window_.allowance();
  const double needed =
      static_cast<double>(others_bytes_ + fixed_bytes) + margin * static_cast<double>(buffer_bytes);
  allowance.refuse(what, fixed_bytes + buffer_bytes, allowance.while_waiting ? 4 * needed : needed);
}

void ArrowLink::send(std::string_view message) {
  const std::uint64_t length = message.size();
  helper_->send({reinterpret_cast<const char*>(&length), sizeof(length)});
  helper_->send(message);
}

void ArrowLink::ask(const columnar::Request& request) {
  std::string packed;
  nlohmann::json::to_msgpack(request, packed);
  send(packed);
}

Reply ArrowLink::next_reply() {
  while (true) {
    Reply reply;
    helper_->read_all({reinterpret_cast<char*>(&reply), sizeof(reply)});
    if (reply.kind != Reply::Kind::wants_bytes) {
      if (reply.size > room_) wrote_nonsense();
      return reply;
    }
    if (window_.text().empty()) window_.fill(std::min<std::size_t>(reply.size, handed_bytes));
    if (window_.text().empty() && window_.failure()) std::rethrow_exception(window_.failure());
    const std::string_view bytes = window_.text().substr(0, reply.size);
    send(bytes);
    window_.skip(bytes.size());
  }
}

columnar::TableHead ArrowLink::open(const columnar::Request& request) {
  ask(request);
  const Reply reply = next_reply();
  if (reply.kind != Reply::Kind::table) wrote_nonsense();
  std::string packed(reply.size, '\0');
  helper_->read_all(packed);
  try {
    return nlohmann::json::from_msgpack(packed).get<columnar::TableHead>();
  } catch (const nlohmann::json::exception&) {
    wrote_nonsense();
  }
}

std::shared_ptr<const Buffer<char>> ArrowLink::next_block() {
  const Reply reply = next_reply();
  if (reply.kind == Reply::Kind::end) return nullptr;
  if (reply.kind != Reply::Kind::block) wrote_nonsense();
  const std::shared_ptr<Buffer<char>> block = spare_->lend(reply.size);
  helper_->read_all(*block);
  return block;
}

void ArrowLink::finish() {
  helper_->report_end();
  Allowance& allowance = *window_.allowance();
  if (!allowance.while_waiting) allowance.idle_helper = helper_;
  helper_.reset();
}

}  // namespace weir
