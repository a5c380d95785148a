#include <algorithm>

#include <weir/engine/parcel_pool.hpp>

namespace weir {

ParcelPool::ParcelPool(std::size_t slots, std::size_t chunk) : chunk_{chunk}, slots_(slots) {
  for (Slot& slot : slots_) free_.push_back(&slot);
}

ParcelPool::Slot& ParcelPool::acquire(std::size_t bytes) {
  const std::size_t needed =
      std::clamp<std::size_t>((bytes + chunk_ - 1) / chunk_, 1, slots_.size());
  const std::lock_guard turn{turn_};
  std::unique_lock lock{mutex_};
  if (pauses_ > 0 || free_.size() < needed) {
    // Waking for half a pool at a time spares the workers most context switches.
    const std::size_t worthwhile = std::max(needed, slots_.size() / 2);
    refilled_.wait(lock, [&] { return pauses_ == 0 && free_.size() >= worthwhile; });
  }
  Slot& slot = *free_.back();
  free_.pop_back();
  while (slot.donors.size() + 1 < needed) {
    free_.back()->parcel = {};
    slot.donors.push_back(free_.back());
    free_.pop_back();
  }
  return slot;
}

void ParcelPool::release(Slot& slot) {
  Parcel& parcel = slot.parcel;
  if (!slot.donors.empty()) parcel = {};
  parcel.decoder.reset();
  parcel.bytes.clear();
  parcel.batch.clear();
  parcel.parsed = {};
  parcel.range = {};
  parcel.last = false;
  parcel.failure = nullptr;

  const std::lock_guard lock{mutex_};
  free_.insert(free_.end(), slot.donors.begin(), slot.donors.end());
  slot.donors.clear();
  free_.push_back(&slot);
  if (free_.size() >= slots_.size() / 2) refilled_.notify_one();
  if (free_.size() == slots_.size()) idle_.notify_all();
}

void ParcelPool::shrink() {
  for (Slot& slot : slots_) slot.parcel = {};
}

void ParcelPool::while_idle(const std::function<void()>& action) {
  std::unique_lock lock{mutex_};
  ++pauses_;
  idle_.wait(lock, [&] { return free_.size() == slots_.size(); });
  // Takers still wait for the lock, which is held until the action is done.
  --pauses_;
  refilled_.notify_one();
  action();
}

}  // namespace weir
