#pragma once

#include <weir/operators/regression/effects/effect_plan.hpp>

namespace weir {

/// The kept rows in their buckets, each with the numbers of its groups: first that of the
/// eliminated effect, which counts within the bucket, and then its levels, which count through all
/// the others. A row that was dropped has a group and a level that are one past the last.
class EffectIndex {
 public:
  /// Rows of one bucket that fit a buffer.
  struct Part {
    std::size_t bucket;
    std::vector<KeyBuckets::Piece> pieces{};
    Index rows = 0;
    Chunk numbers{};
    Chunk weights{};  ///< Empty if the fit has none.
  };

  struct Bucket {
    std::size_t first_part = 0;
    std::size_t end_part = 0;
    std::uint32_t groups = 0;
    Chunk inverse_weights{};  ///< Of each group, and 0 for the one past them.
  };

  /// A part's numbers and weights, wherever they lie.
  struct Rows {
    void load(const Part& part);
    [[nodiscard]] double weight(Index row) const {
      return weights.empty() ? 1 : weights[to_size(row)];
    }

    std::span<std::uint32_t> numbers;
    std::span<double> weights;

   private:
    Buffer<std::uint32_t> number_buffer_;
    Buffer<double> weight_buffer_;
  };

  /// Drops each row that is alone in a group, until none is.
  EffectIndex(const RegressionState& state, EffectPlan chosen, const Workspace& workspace);

  [[nodiscard]] std::size_t lanes() const { return plan.buckets.lanes; }
  [[nodiscard]] std::size_t effects() const { return plan.effects.size(); }
  [[nodiscard]] std::span<const Part> parts_of(const Bucket& bucket) const {
    return std::span{parts}.subspan(bucket.first_part, bucket.end_part - bucket.first_part);
  }

  /// Runs `task` side by side for each lane, with that lane's buckets.
  void each_lane(const std::function<void(std::size_t lane, std::span<const Bucket>)>& task) const;

  /// Visits the blocks of a part, with the place of their first row in it.
  void each_block(const Part& part, Buffer<std::byte>& buffer,
                  const std::function<void(const TableBlock&, Index first)>& visit) const;

  EffectPlan plan;
  std::vector<Part> parts;
  std::vector<Bucket> buckets;
  std::vector<std::uint32_t> first_levels;  ///< Of each effect after the first, and then `levels`.
  std::uint32_t levels = 0;
  std::uint64_t singletons = 0;
  std::vector<std::uint64_t> groups;  ///< That are left, in the order of the plan.
  /// Within a factor of two, the diagonal of the system for the levels.
  Vector diagonal;

 private:
  class LevelNumbers;

  std::vector<LevelNumbers> deal_out(const KeptRows& kept);
  void cut_into_parts();
  void number_rows(const RegressionState& state, std::span<const LevelNumbers> numbers);
  void drop_singletons();
  void weigh_groups();

  KeyBuckets rows_;
  std::vector<std::size_t> first_buckets_;  // Of each lane, and then their count.
  std::vector<Shelf> shelves_;
};

/// The level that a row some way after `row` has in the effect with the most levels. A loop fetches
/// its values early, since they are seldom in the cache.
inline std::uint32_t level_ahead(std::span<const std::uint32_t> numbers, std::size_t row,
                                 std::size_t effects) {
  constexpr std::size_t rows_ahead = 24;
  return numbers[std::min((row + rows_ahead) * effects + 1, numbers.size() - 1)];
}

}  // namespace weir
