#pragma once

#include "tiles.hpp"

namespace weir::hdf5 {

/// Reads a dataset of one dimension from its start to its end.
class NumberList {
 public:
  NumberList(const Node& dataset, helper::Channel& channel, std::size_t room);

  [[nodiscard]] const ValueType& type() const { return tiles_.type(); }
  [[nodiscard]] std::uint64_t length() const { return length_; }

  /// Copies the next `count` numbers as they are.
  void read(std::size_t count, char* to);

  /// For integers. A negative one comes out as 2^63 or more.
  std::uint64_t next_integer();

  /// For integers. Returns false if one is not below `limit`.
  [[nodiscard]] bool read_indices(std::span<std::uint32_t> to, std::uint32_t limit);

 private:
  /// Removes the bytes of at least one number, and at most `count`.
  std::span<const char> take(std::size_t count);

  std::uint64_t length_;
  Tiles tiles_;
  std::span<const char> rest_;
};

}  // namespace weir::hdf5
