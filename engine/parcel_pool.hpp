#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include <weir/engine/source.hpp>

namespace weir {

/// The fixed set of parcels of a graph. Waiting for a free one is the backpressure.
class ParcelPool {
 public:
  struct Slot {
    Parcel parcel;
    std::uint64_t sequence = 0;
    std::vector<Slot*> donors;  ///< Emptied and held back to pay for an outsized record.
  };

  ParcelPool(std::size_t slots, std::size_t chunk);

  Slot& acquire(std::size_t bytes);
  void release(Slot& slot);

  /// Gives back the memory of the parcels, none of which may be out.
  void shrink();

  /// Runs `action` while no parcel is out.
  void while_idle(const std::function<void()>& action);

 private:
  std::size_t chunk_;
  std::vector<Slot> slots_;
  std::vector<Slot*> free_;
  std::size_t pauses_ = 0;
  std::mutex turn_;  // Lets one taker wait at a time, so that a large request is not starved.
  std::mutex mutex_;
  std::condition_variable refilled_;
  std::condition_variable idle_;
};

}  // namespace weir
