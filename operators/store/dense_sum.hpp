#pragma once

#include <vector>

#include <weir/operators/store/half_rule.hpp>

namespace weir {

/// Blocks of a store that list one triangle of a dense matrix, and are added to in place. Where a
/// store cannot grow, this keeps dense input to half its size however often it comes.
class DenseSum {
 public:
  static double bytes_for(std::uint64_t order, bool complex);

  /// Puts a triangle of zeros in the store, which must be empty and stay in memory.
  DenseSum(std::uint64_t first_id, std::uint64_t order, const HalfRule& rule, EntryStore& store);

  /// Returns false, having taken nothing, if the block has names or other ids.
  bool add(const Block& block);

  void scale(double factor);

 private:
  struct Values {
    std::span<double> real;
    std::span<double> imaginary;
  };

  void adopt(const Buffer<std::byte>& blocks, EntryStore& store);

  std::uint64_t first_id_;
  std::uint64_t order_;
  HalfRule rule_;
  std::vector<Chunk> segments_;
  std::vector<Values> blocks_;  // Row by row, and all but the last are full.
  EntryList decoded_;
};

}  // namespace weir
