#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/regression/effects/effect_index.hpp>

// A row that is alone in a group is fitted exactly. Dropping it can leave another alone, and so on
// along a chain. Each group keeps the exclusive or of the places of its rows, which is the place of
// the last one left, so the work grows only with the rows that are dropped.
namespace weir {
namespace {

struct RowTally {
  void add(std::uint64_t place) {
    ++rows;
    places ^= place;
  }

  void remove(std::uint64_t place) {
    --rows;
    places ^= place;
  }

  std::uint64_t rows = 0;
  std::uint64_t places = 0;
};

std::uint64_t place_of_row(std::size_t part, Index row) { return part << 32U | to_size(row); }

class Peeler {
 public:
  Peeler(EffectIndex& index, std::span<Shelf> shelves)
      : index_{index}, count_{index.effects()}, of_groups_(index.buckets.size()) {
    std::vector<Lane> lanes(index.lanes());
    index.each_lane([&](std::size_t lane, std::span<const EffectIndex::Bucket> buckets) {
      lanes[lane].levels.resize(index.levels);
      for (const EffectIndex::Bucket& bucket : buckets) tally(bucket, lanes[lane], shelves[lane]);
    });
    index.groups.assign(count_, 0);
    for (Lane& lane : lanes) {
      index.singletons += lane.singletons;
      index.groups.front() += lane.groups;
      if (of_levels_.empty()) of_levels_.swap(lane.levels);
      for (std::size_t level = 0; level < lane.levels.size(); ++level) {
        of_levels_[level].rows += lane.levels[level].rows;
        of_levels_[level].places ^= lane.levels[level].places;
      }
    }
  }

  void peel() {
    for (const RowTally& level : of_levels_) {
      if (level.rows == 1) lonely_.push_back(level.places);
      while (!lonely_.empty()) {
        const std::uint64_t place = lonely_.back();
        lonely_.pop_back();
        drop(place);
      }
    }
    for (std::size_t effect = 1; effect < count_; ++effect) {
      index_.groups[effect] =
          to_size(std::count_if(of_levels_.begin() + index_.first_levels[effect - 1],
                                of_levels_.begin() + index_.first_levels[effect],
                                [](const RowTally& level) { return level.rows > 0; }));
    }
  }

 private:
  struct Lane {
    std::vector<RowTally> levels;
    std::uint64_t singletons = 0;
    std::uint64_t groups = 0;
    EffectIndex::Rows rows;
  };

  void mark_dropped(std::span<std::uint32_t> numbers, const EffectIndex::Bucket& bucket) const {
    std::ranges::fill(numbers, index_.levels);
    numbers.front() = bucket.groups;
  }

  /// It drops the rows that are alone in the eliminated effect at once.
  void tally(const EffectIndex::Bucket& bucket, Lane& lane, Shelf& shelf) {
    std::vector<RowTally> groups(bucket.groups);
    for (std::size_t part = bucket.first_part; part < bucket.end_part; ++part) {
      lane.rows.load(index_.parts[part]);
      for (Index row = 0; row < index_.parts[part].rows; ++row)
        groups[lane.rows.numbers[to_size(row) * count_]].add(place_of_row(part, row));
    }
    const auto alone = to_size(std::ranges::count(groups, 1U, &RowTally::rows));
    lane.singletons += alone;
    lane.groups += groups.size() - alone;
    for (std::size_t part = bucket.first_part; part < bucket.end_part; ++part) {
      lane.rows.load(index_.parts[part]);
      for (Index row = 0; row < index_.parts[part].rows; ++row) {
        const std::span numbers = lane.rows.numbers.subspan(to_size(row) * count_, count_);
        if (groups[numbers.front()].rows == 1) {
          mark_dropped(numbers, bucket);
          continue;
        }
        for (const std::uint32_t level : numbers.subspan(1))
          lane.levels[level].add(place_of_row(part, row));
      }
      if (alone > 0) index_.parts[part].numbers.write(0, lane.rows.numbers);
    }
    if (count_ > 1)
      of_groups_[to_size(&bucket - index_.buckets.data())] = shelf.put(std::span{groups});
  }

  void drop(std::uint64_t place) {
    const EffectIndex::Part& part = index_.parts[place >> 32U];
    const EffectIndex::Bucket& bucket = index_.buckets[part.bucket];
    const std::size_t first = (place & 0xffffffffU) * count_;
    const std::span numbers = part.numbers.view(first, count_, buffer_);
    if (numbers.front() == bucket.groups) return;
    const auto leave = [&](RowTally& tally) {
      tally.remove(place);
      if (tally.rows == 1) lonely_.push_back(tally.places);
    };
    RowTally group;
    of_groups_[part.bucket].read(numbers.front(), std::span{&group, 1});
    leave(group);
    of_groups_[part.bucket].write(numbers.front(), std::span{&group, 1});
    if (group.rows == 0) --index_.groups.front();
    for (const std::uint32_t level : numbers.subspan(1)) leave(of_levels_[level]);
    mark_dropped(numbers, bucket);
    part.numbers.write(first, numbers);
    ++index_.singletons;
  }

  EffectIndex& index_;
  std::size_t count_;
  std::vector<Chunk> of_groups_;
  std::vector<RowTally> of_levels_;
  std::vector<std::uint64_t> lonely_;
  Buffer<std::uint32_t> buffer_;
};

}  // namespace

void EffectIndex::drop_singletons() { Peeler{*this, shelves_}.peel(); }

}  // namespace weir
