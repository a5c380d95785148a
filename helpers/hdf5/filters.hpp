#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "node.hpp"

namespace weir::hdf5 {

/// Teaches the library to read lzf and zstd.
void register_filters();

/// The filters that the chunks of a dataset have gone through.
class Pipeline {
 public:
  /// Throws if neither this nor the library can undo one.
  explicit Pipeline(const Node& dataset);

  [[nodiscard]] bool empty() const { return empty_; }
  [[nodiscard]] bool shuffled() const { return shuffled_; }

  /// Whether decode() can stand in for the library: it takes a shuffle, a compressor, or both.
  [[nodiscard]] bool decodable() const { return decodable_; }

  /// Fills `chunk`, or returns false if `stored` is corrupt. `skipped` has a bit for each filter
  /// that was left out. `scratch` is as large as a chunk if that is shuffled. Any thread may call
  /// this, which is not so for the library.
  [[nodiscard]] bool decode(std::span<const char> stored, std::uint32_t skipped,
                            std::span<char> scratch, std::span<char> chunk) const;

 private:
  std::size_t value_bytes_;
  bool empty_ = true;
  bool shuffled_ = false;
  H5Z_filter_t compressor_ = H5Z_FILTER_NONE;
  bool decodable_ = true;
};

}  // namespace weir::hdf5
