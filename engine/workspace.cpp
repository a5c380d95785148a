#include <algorithm>
#include <bit>

#include <malloc.h>

#include <weir/engine/graph.hpp>
#include <weir/engine/memory.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/engine/workspace.hpp>

namespace weir {
namespace {

constexpr std::size_t bytes_per_lane = 12_MiB;
constexpr std::size_t most_lanes = 32;
constexpr std::size_t largest_spare = 8_MiB;
constexpr std::size_t chunk_alignment = 64;

}  // namespace

Workspace::Workspace(std::size_t bytes, std::shared_ptr<Scratch> scratch)
    : free_{std::make_shared<std::atomic<std::size_t>>(bytes)},
      scratch_{std::move(scratch)},
      lanes_{std::clamp<std::size_t>(std::bit_floor(bytes / bytes_per_lane), 2, most_lanes)} {}

Workspace::Lease Workspace::lease(std::size_t bytes) const {
  std::size_t left = *free_;
  do {
    if (left < bytes) throw BudgetError{"the exact answer does not fit the memory budget"};
  } while (!free_->compare_exchange_weak(left, left - bytes));
  return {nullptr, [account = free_, bytes](const void*) { *account += bytes; }};
}

Chunk Workspace::allocate(std::size_t bytes) const {
  const auto held = std::make_shared<std::pair<Lease, Chunk>>(lease(bytes), Chunk::allocate(bytes));
  return Chunk{held->second.as<std::byte>(), held};
}

void Workspace::tidy_after([[maybe_unused]] std::uint64_t bytes) {
#ifdef __GLIBC__
  // It walks the host's whole heap, which a small solve should not wait for.
  if (bytes > 1_MiB) ::malloc_trim(0);
#endif
}

void Workspace::on_lanes(const std::function<void()>& work) const {
  with_threads(thread_count() > lanes_ ? static_cast<int>(lanes_) : 0, work);
}

Workspace Workspace::part(std::size_t bytes) const {
  const auto account =
      std::make_shared<std::pair<Lease, std::atomic<std::size_t>>>(lease(bytes), bytes);
  Workspace own{bytes, scratch_};
  own.free_ = {account, &account->second};
  own.proceed = proceed;
  return own;
}

Workspace Workspace::with_lanes(std::size_t most) const {
  Workspace narrower = *this;
  narrower.lanes_ = std::clamp<std::size_t>(std::bit_floor(most), 1, lanes_);
  return narrower;
}

void Workspace::check_in() const {
  if (proceed && !proceed()) throw Interrupted{};
}

Chunk Shelf::make(std::size_t bytes) {
  const std::size_t padded = (bytes + chunk_alignment - 1) / chunk_alignment * chunk_alignment;
  if (padded > spare_.size()) {
    const std::size_t kept = workspace_.scratch() ? keep_free_ : 0;
    const std::size_t available = workspace_.free() - std::min(workspace_.free(), kept);
    if (workspace_.scratch() && padded > available) {
      if (!file_) file_ = workspace_.scratch()->create_file();
      return {file_, file_->extend(bytes), bytes};
    }
    // The spare grows with what has been made, so that little of the last one is left over.
    const std::size_t spare = std::min({made_ / 8, largest_spare, available});
    spare_ = workspace_.allocate(spare >= 8 * padded ? spare : padded);
  }
  made_ += padded;
  const Chunk chunk = spare_.slice(0, bytes);
  spare_ = padded == spare_.size() ? Chunk{} : spare_.slice(padded, spare_.size() - padded);
  return chunk;
}

}  // namespace weir
