#pragma once

#include <functional>

#include <weir/engine/source.hpp>

namespace weir {

/// Sends a batch that `fill` makes on one of the graph's threads, from data that the source has in
/// memory already. `bytes` is about its size. If `fill` throws a RecordError, the records before
/// that one count.
void send_slice(Outlet& outlet, std::size_t bytes, std::function<void(Batch&)> fill);

/// What such a batch counts for in Outlet::send.
std::size_t slice_weight(std::size_t bytes);

/// How many records of that size make one such batch.
std::size_t records_per_slice(const Outlet& outlet, std::size_t record_bytes);

}  // namespace weir
