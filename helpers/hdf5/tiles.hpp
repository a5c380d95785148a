#pragma once

#include <functional>
#include <future>
#include <optional>
#include <vector>

#include <common/channel.hpp>

#include <weir/engine/buffer.hpp>

#include "filters.hpp"
#include "value_type.hpp"

namespace weir::hdf5 {

/// A position or a size in a dataset of two dimensions. A list is a single column.
struct Place {
  hsize_t row = 0;
  hsize_t column = 0;
};

/// Reads a dataset of numbers in rectangles of one size, which are its chunks if it has any. Those
/// are fetched as they are stored, and decompressed ahead on other threads.
class Tiles {
 public:
  /// The corner of each tile in turn, or nothing after the last.
  using Order = std::function<std::optional<Place>()>;

  /// It takes at most `room` for reading ahead, but always what one tile needs.
  Tiles(const Node& dataset, helper::Channel& channel, std::size_t room);
  Tiles(const Tiles&) = delete;
  Tiles& operator=(const Tiles&) = delete;

  [[nodiscard]] const ValueType& type() const { return type_; }
  [[nodiscard]] Place extent() const { return extent_; }
  [[nodiscard]] Place tile() const { return tile_; }

  void start(Order order);

  /// The next tile, row by row and in full size even at an edge. It lasts until the next call.
  std::span<const char> next();

 private:
  struct StoredChunk {
    std::size_t tile;
    std::size_t bytes;
    std::uint32_t skipped_filters;
  };

  /// Some tiles that one thread decompresses.
  struct Group {
    Buffer<char> tiles;
    Buffer<char> stored;
    Buffer<char> scratch;
    std::vector<StoredChunk> chunks;
    std::size_t count = 0;
    std::exception_ptr failure;  // It waits for its turn, so that reading ahead changes nothing.
    std::future<void> decoded;
  };

  void fetch(Group& group);
  bool fetch_chunk(Place corner, Group& group);
  void read_through_library(Place corner, char* to) const;
  void decode(Group& group) const;

  Node dataset_;
  ValueType type_;
  Pipeline pipeline_;
  int rank_ = 1;
  Place extent_;
  Place tile_;
  std::size_t tile_bytes_ = 0;
  std::size_t most_stored_bytes_ = 0;
  std::size_t tiles_per_group_ = 1;
  bool by_chunk_ = false;
  Order order_;
  std::vector<Group> groups_;  // A ring. It comes last, so that its threads end first.
  std::size_t current_ = 0;
  std::size_t taken_ = 0;  // Of the tiles of the current group.
};

}  // namespace weir::hdf5
