#pragma once

#include <cstddef>

// A damaged file can send a library into an endless loop, or make it ask for any amount of memory.
namespace weir::helper {

/// From now on the process ends when weir does, or when it computes for seconds without a
/// heartbeat. Allocations fail far beyond `room`. Waiting for a disk or for weir is no fault.
void start_watchdog(std::size_t room);

/// Allocations may go that much further, for memory whose use is counted in another way.
void allow_addresses_for(std::size_t bytes);

/// Shows that the work has got further.
void heartbeat();

/// One step may take as long as it takes to decompress that much.
void allow_time_for(std::size_t bytes);

}  // namespace weir::helper
