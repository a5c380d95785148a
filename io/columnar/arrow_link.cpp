#include <algorithm>

#include <weir/engine/error.hpp>
#include <weir/io/columnar/arrow_link.hpp>
#include <weir/io/columnar/arrow_program.hpp>

namespace weir {
namespace {

using columnar::Reply;
using columnar::Slot;

// The code and the tables of the helper's libraries, once it has dropped what only loading needs.
constexpr std::size_t helper_code_bytes = 24_MiB;
constexpr std::size_t fewest_slots = 3;
constexpr std::size_t fixed_bytes = helper_code_bytes + fewest_slots * sizeof(Slot);
// More threads need more blocks in flight. Further slots, and the heap, get a part of what is
// spare.
constexpr std::size_t room_per_further_slot = 16 * sizeof(Slot);
constexpr std::size_t most_further_slots = 32;
constexpr std::size_t room_per_heap_byte = 8;
constexpr std::size_t least_spare =
    helper::least_room / (room_per_heap_byte - 1) * room_per_heap_byte + 1_KiB;
constexpr std::size_t blocks_being_decoded = 3;
// For the window, and for the windows of producers that wait for their turn.
constexpr std::size_t window_bytes = 2_MiB;
// Producers come and go, so one of them takes only this, or its share of a larger allowance.
constexpr std::size_t producer_bytes = 64_MiB;
constexpr std::size_t fewest_producers = 4;
constexpr std::size_t handed_bytes = 256_KiB;

/// For the heap and further slots, and for later pages that are larger than those that were seen.
constexpr std::size_t with_margin(std::size_t room) { return room + room / 2; }

}  // namespace

ArrowLink::ArrowLink(Window& window, std::shared_ptr<Descriptor> file)
    : window_{window},
      lease_{window.allowance(), Lease::Use::decompressor},
      others_bytes_{window_bytes + window.stream()->footprint()} {
  Allowance& allowance = *window.allowance();
  // Otherwise the budget would be raised for nothing.
  find_helper(arrow_program);
  const std::size_t least = others_bytes_ + fixed_bytes + least_spare;
  // Files that share the allowance are then read in turn, by one helper.
  if (allowance.room() < least || allowance.shares > 1)
    refuse("reading Parquet or Arrow", helper::least_room);
  std::size_t taken = allowance.room() - others_bytes_;
  if (allowance.while_waiting)
    taken = std::min(taken, std::max(producer_bytes, taken / fewest_producers));
  lease_.resize(taken, "reading Parquet or Arrow");
  const std::size_t spare = taken - fixed_bytes;
  const std::size_t further_slots = std::min(spare / room_per_further_slot, most_further_slots);
  const std::size_t heap =
      std::min(spare / room_per_heap_byte,
               (fewest_slots + further_slots + blocks_being_decoded) * sizeof(Slot));
  const std::size_t room = spare - further_slots * sizeof(Slot) - heap;

  if (allowance.idle_helper) helper_.swap(allowance.idle_helper);
  if (!helper_ || helper_->room() != room) {
    helper_.reset();
    const std::size_t threads = allowance.threads();
    const columnar::SharedSizes sizes{fewest_slots + std::min(further_slots, threads - 1), heap};
    helper_ = std::make_shared<ArrowHelper>(threads, room, sizes);
  }
  helper_->process().report_to(std::move(file));
  helper_->process().on_memory = [this, room](std::size_t bytes, const std::string& what) {
    if (bytes > room) refuse(what, bytes);
  };
}

void ArrowLink::refuse(std::string_view what, std::size_t buffer_bytes) const {
  const Allowance& allowance = *window_.allowance();
  const auto needed = static_cast<double>(others_bytes_ + fixed_bytes + with_margin(buffer_bytes));
  allowance.refuse(
      what, fixed_bytes + buffer_bytes,
      allowance.while_waiting && needed > producer_bytes ? fewest_producers * needed : needed);
}

void ArrowLink::send(std::string_view message) {
  const std::uint64_t length = message.size();
  helper_->process().send({reinterpret_cast<const char*>(&length), sizeof(length)});
  helper_->process().send(message);
}

void ArrowLink::ask(const columnar::Request& request) {
  std::string packed;
  nlohmann::json::to_msgpack(request, packed);
  send(packed);
}

Reply ArrowLink::next_reply() {
  while (true) {
    Reply reply;
    helper_->process().read_all({reinterpret_cast<char*>(&reply), sizeof(reply)});
    if (reply.kind != Reply::Kind::wants_bytes) {
      if (reply.size > helper_->room()) wrote_nonsense();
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
  helper_->process().read_all(packed);
  try {
    return nlohmann::json::from_msgpack(packed).get<columnar::TableHead>();
  } catch (const nlohmann::json::exception&) {
    wrote_nonsense();
  }
}

HeldBytes ArrowLink::next_block() {
  const Reply reply = next_reply();
  if (reply.kind == Reply::Kind::end) return {};
  if (reply.kind == Reply::Kind::block_in_slot) return helper_->hold(reply.slot, reply.size);
  if (reply.kind != Reply::Kind::block) wrote_nonsense();
  const auto block = std::make_shared<Buffer<char>>(reply.size);
  helper_->process().read_all(*block);
  return {{block->data(), block->size()}, block};
}

void ArrowLink::finish() {
  helper_->process().report_end();
  Allowance& allowance = *window_.allowance();
  if (!allowance.while_waiting) allowance.idle_helper = helper_;
  helper_.reset();
}

}  // namespace weir
