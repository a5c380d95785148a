#include "tiles.hpp"

#include <algorithm>
#include <array>

#include <common/watchdog.hpp>
#include <fmt/format.h>

namespace weir::hdf5 {
namespace {

// Enough work to be worth a thread, and still within the cache.
constexpr std::size_t group_bytes = 256_KiB;
constexpr std::size_t most_groups = 4;

/// No compressor makes a chunk larger than this.
std::size_t stored_bound(std::size_t bytes) { return bytes + bytes / 8 + 1_KiB; }

}  // namespace

Tiles::Tiles(const Node& dataset, helper::Channel& channel, std::size_t room)
    : dataset_{dataset}, type_{dataset}, pipeline_{dataset} {
  const auto as_place = [](const std::vector<hsize_t>& sizes) {
    return Place{sizes.at(0), sizes.size() > 1 ? sizes[1] : 1};
  };
  const std::vector<hsize_t> shape = dataset.shape();
  rank_ = static_cast<int>(shape.size());
  extent_ = as_place(shape);

  const std::size_t chunk_bytes = dataset.chunk_bytes();
  if (chunk_bytes > 0) {
    tile_ = as_place(dataset.chunk_shape());
    by_chunk_ = pipeline_.decodable() && !type_.converted;
  } else {
    tile_ = {std::max<hsize_t>(group_bytes / (extent_.column * type_.bytes), 1), extent_.column};
  }
  tile_bytes_ = tile_.row * tile_.column * type_.bytes;
  tiles_per_group_ = std::max<std::size_t>(group_bytes / stored_bound(tile_bytes_), 1);

  const bool decodes = by_chunk_ && !pipeline_.empty();
  most_stored_bytes_ = decodes ? stored_bound(tile_bytes_) : 0;
  const std::size_t scratch_bytes = decodes && pipeline_.shuffled() ? tile_bytes_ : 0;
  const std::size_t bytes = tiles_per_group_ * (tile_bytes_ + most_stored_bytes_) + scratch_bytes;
  std::size_t groups = 1;
  if (decodes && channel.threads() > 1)
    groups = std::clamp<std::size_t>(room / bytes, 1, std::min(channel.threads() + 1, most_groups));
  // The library holds a chunk both before and after its filters.
  const std::size_t library_bytes = by_chunk_ ? 0 : 2 * chunk_bytes;
  channel.claim(groups * bytes + library_bytes, "reading the chunks of " + dataset.path());

  groups_.resize(groups);
  for (Group& group : groups_) {
    group.tiles.resize(tiles_per_group_ * tile_bytes_);
    group.stored.reserve(tiles_per_group_ * most_stored_bytes_);
    group.scratch.resize(scratch_bytes);
  }
}

void Tiles::start(Order order) {
  order_ = std::move(order);
  for (Group& group : groups_) fetch(group);
}

std::span<const char> Tiles::next() {
  if (taken_ == groups_[current_].count && !groups_[current_].failure) {
    fetch(groups_[current_]);
    current_ = (current_ + 1) % groups_.size();
    taken_ = 0;
  }
  Group& group = groups_[current_];
  if (group.decoded.valid()) group.decoded.get();
  if (taken_ == group.count) {
    if (group.failure) std::rethrow_exception(group.failure);
    damaged(dataset_.path() + " ends early");
  }
  helper::heartbeat();
  return {group.tiles.data() + taken_++ * tile_bytes_, tile_bytes_};
}

void Tiles::fetch(Group& group) {
  group.stored.clear();
  group.chunks.clear();
  try {
    for (group.count = 0; group.count < tiles_per_group_; ++group.count) {
      const std::optional<Place> corner = order_();
      if (!corner) break;
      if (!by_chunk_ || !fetch_chunk(*corner, group))
        read_through_library(*corner, group.tiles.data() + group.count * tile_bytes_);
    }
  } catch (const std::exception&) {
    group.failure = std::current_exception();
  }
  if (group.chunks.empty()) return;
  // With both policies, a thread that cannot be started is no failure.
  const std::launch policy =
      groups_.size() > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred;
  group.decoded = std::async(policy, [this, &group] { decode(group); });
}

/// Returns false for a chunk that was never written, which stands for the dataset's fill value.
bool Tiles::fetch_chunk(Place corner, Group& group) {
  const std::array<hsize_t, 2> offset{corner.row, corner.column};
  hsize_t bytes = 0;
  if (H5Dget_chunk_storage_size(dataset_.id(), offset.data(), &bytes) < 0 || bytes == 0)
    return false;
  if (pipeline_.empty() ? bytes != tile_bytes_ : bytes > most_stored_bytes_)
    damaged(fmt::format("a chunk of {} has a wrong size", dataset_.path()));

  char* to = group.tiles.data() + group.count * tile_bytes_;
  if (!pipeline_.empty()) {
    group.stored.resize(group.stored.size() + bytes);
    to = group.stored.data() + group.stored.size() - bytes;
  }
  std::uint32_t skipped = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t capacity = bytes;
  const herr_t status =
      H5Dread_chunk2(dataset_.id(), H5P_DEFAULT, offset.data(), &skipped, to, &capacity);
#else
  const herr_t status = H5Dread_chunk(dataset_.id(), H5P_DEFAULT, offset.data(), &skipped, to);
#endif
  checked(status, dataset_.path());
  if (!pipeline_.empty()) group.chunks.push_back({group.count, bytes, skipped});
  return true;
}

void Tiles::read_through_library(Place corner, char* to) const {
  const std::string& what = dataset_.path();
  const std::array<hsize_t, 2> offset{corner.row, corner.column};
  const std::array<hsize_t, 2> origin{};
  const std::array<hsize_t, 2> whole{tile_.row, tile_.column};
  const std::array<hsize_t, 2> inside{std::min(tile_.row, extent_.row - corner.row),
                                      std::min(tile_.column, extent_.column - corner.column)};
  const Handle file = dataset_.space();
  const Handle memory{H5Screate_simple(rank_, whole.data(), nullptr), what};
  checked(H5Sselect_hyperslab(file, H5S_SELECT_SET, offset.data(), nullptr, inside.data(), nullptr),
          what);
  checked(
      H5Sselect_hyperslab(memory, H5S_SELECT_SET, origin.data(), nullptr, inside.data(), nullptr),
      what);
  // The library leaves alone what was never written, if the dataset has no fill value.
  std::fill_n(to, tile_bytes_, 0);
  checked(H5Dread(dataset_.id(), type_.in_memory, memory, file, H5P_DEFAULT, to), what);
}

void Tiles::decode(Group& group) const {
  const char* from = group.stored.data();
  for (const StoredChunk& chunk : group.chunks) {
    const std::span<char> tile{group.tiles.data() + chunk.tile * tile_bytes_, tile_bytes_};
    if (!pipeline_.decode({from, chunk.bytes}, chunk.skipped_filters, group.scratch, tile))
      damaged(fmt::format("a chunk of {} does not decompress", dataset_.path()));
    from += chunk.bytes;
  }
}

}  // namespace weir::hdf5
