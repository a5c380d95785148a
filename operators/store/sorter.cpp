#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include <hwy/contrib/sort/vqsort.h>

#include <weir/engine/memory.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/store/sorter.hpp>

namespace weir {
namespace {

constexpr std::size_t least_buckets = 16;
constexpr std::size_t most_buckets = 4096;
constexpr std::size_t never_in_memory = std::numeric_limits<std::size_t>::max();

void sort_in_memory(std::span<std::uint64_t> keys) {
  hwy::Sorter{}(keys.data(), keys.size(), hwy::SortAscending{});
}

void sort_in_memory(std::span<KeyedValue> records) {
  hwy::Sorter{}(reinterpret_cast<hwy::uint128_t*>(records.data()), records.size(),
                hwy::SortAscending{});
}

/// Larger buffers mean fewer and longer reads, but without scratch they take the records' room.
std::size_t buffer_share(const Workspace& workspace, std::uint64_t record_bytes) {
  const std::size_t share = workspace.free() / (workspace.scratch() ? 3 : 8);
  return std::max<std::size_t>(std::min<std::uint64_t>(share, record_bytes / 2), 1_MiB);
}

}  // namespace

template <typename Record>
Sorter<Record>::Sorter(Workspace workspace, Keys keys, std::uint64_t expected,
                       std::size_t keep_free)
    : workspace_{std::move(workspace)},
      keys_{keys},
      buffer_bytes_{buffer_share(workspace_, expected * sizeof(Record))},
      buffers_{workspace_.lease(buffer_bytes_)},
      slots_{std::clamp<std::size_t>(workspace_.lanes() / 4, 2, most_slots)} {
  plan_buckets(expected, keep_free);
}

// It works in the buffers of its parent, which waits meanwhile.
template <typename Record>
Sorter<Record>::Sorter(const Sorter& parent, Keys keys, std::uint64_t expected)
    : workspace_{parent.workspace_},
      keys_{keys},
      buffer_bytes_{parent.buffer_bytes_},
      slots_{parent.slots_} {
  plan_buckets(expected, 0);
}

template <typename Record>
void Sorter<Record>::plan_buckets(std::uint64_t expected, std::size_t keep_free) {
  // A run is ordered into a second buffer of its size.
  run_records_ = buffer_bytes_ / (2 * workspace_.lanes() * sizeof(Record));
  const std::uint64_t runs = expected / run_records_ + workspace_.lanes();
  const std::size_t index_cells = buffer_bytes_ / 16 / sizeof(std::uint32_t);
  const std::size_t wanted = std::clamp(index_cells / runs, least_buckets, most_buckets);
  while ((keys_.highest - keys_.lowest) >> shift_ >= wanted) ++shift_;
  buckets_ = ((keys_.highest - keys_.lowest) >> shift_) + 1;

  // All or nothing, so that the use of scratch does not depend on which lane comes first.
  const std::uint64_t bytes = expected * sizeof(Record);
  const bool fits = bytes + bytes / 4 + keep_free <= workspace_.free();
  for (std::size_t lane = 0; lane < workspace_.lanes(); ++lane)
    lanes_.push_back({Shelf{workspace_, fits ? 0 : never_in_memory}});
}

template <typename Record>
void Sorter<Record>::add(std::size_t lane, std::span<const Record> records) {
  Buffer<Record>& waiting = lanes_[lane].waiting;
  if (waiting.capacity() == 0) {
    resize_large(waiting, run_records_);
    waiting.clear();
  }
  while (!records.empty()) {
    const std::size_t before = waiting.size();
    const std::size_t count = std::min(records.size(), run_records_ - before);
    waiting.resize(before + count);
    std::ranges::copy(records.first(count), waiting.data() + before);
    records = records.subspan(count);
    if (waiting.size() == run_records_) put_away(lanes_[lane]);
  }
}

template <typename Record>
void Sorter<Record>::put_away(Lane& lane) const {
  if (lane.waiting.empty()) return;
  const auto bucket = [lowest = keys_.lowest, shift = shift_](const Record& record) {
    return (key_of(record) - lowest) >> shift;
  };
  std::vector<std::uint32_t> next(buckets_ + 1);
  for (const Record& record : lane.waiting) ++next[bucket(record) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  const Chunk run = lane.shelf.make(lane.waiting.size() * sizeof(Record));
  lane.runs.push_back({run, next});

  Buffer<Record> buffer;
  const std::span<Record> ordered = run.blank(0, lane.waiting.size(), buffer);
  for (const Record& record : lane.waiting) ordered[next[bucket(record)]++] = record;
  run.write(0, ordered);
  lane.waiting.clear();
}

template <typename Record>
auto Sorter<Record>::groups() const -> std::vector<Group> {
  std::vector<std::uint64_t> sizes(buckets_);
  for (const Lane& lane : lanes_) {
    for (const SortedRun& run : lane.runs) {
      for (std::size_t at = 0; at < buckets_; ++at)
        sizes[at] += run.starts[at + 1] - run.starts[at];
    }
  }
  const std::size_t capacity = buffer_bytes_ / (2 * slots_ * sizeof(Record));
  std::vector<Group> groups;
  for (std::size_t at = 0; at < buckets_; ++at) {
    if (sizes[at] == 0) continue;
    if (groups.empty() || groups.back().records + sizes[at] > capacity)
      groups.push_back({at, at, 0});
    groups.back().last = at + 1;
    groups.back().records += sizes[at];
  }
  return groups;
}

template <typename Record>
std::vector<Chunk> Sorter<Record>::slices(const Group& group) const {
  std::vector<Chunk> slices;
  for (const Lane& lane : lanes_) {
    for (const SortedRun& run : lane.runs) {
      const std::size_t first = run.starts[group.first];
      const std::size_t count = run.starts[group.last] - first;
      if (count > 0)
        slices.push_back(run.records.slice(first * sizeof(Record), count * sizeof(Record)));
    }
  }
  return slices;
}

template <typename Record>
void Sorter<Record>::flush() {
  parallel_for(lanes_.size(), [&](std::size_t lane) {
    put_away(lanes_[lane]);
    lanes_[lane].waiting = Buffer<Record>{};
  });
}

template <typename Record>
void Sorter<Record>::drain(const Work& work, const Commit& commit) && {
  flush();
  const std::vector<Group> all = groups();
  // A round shares the buffers. One large group may have them to itself.
  const std::size_t capacity = buffer_bytes_ / (2 * sizeof(Record));
  for (std::size_t first = 0; first < all.size();) {
    workspace_.check_in();
    std::size_t count = 0;
    for (std::uint64_t records = 0; count < std::min(slots_, all.size() - first); ++count) {
      records += all[first + count].records;
      if (records > capacity) break;
    }
    if (count > 0) {
      sort_groups(std::span{all}.subspan(first, count), work, commit);
    } else {
      split(all[first], work, commit);
    }
    first += std::max<std::size_t>(count, 1);
  }
  lanes_.clear();
  gathered_ = Buffer<Record>{};
  buffers_.reset();
}

template <typename Record>
void Sorter<Record>::sort_groups(std::span<const Group> groups, const Work& work,
                                 const Commit& commit) {
  for (const Chunk& slice : slices({groups.front().first, groups.back().last, 0}))
    slice.expect_read();
  Record* const buffer = at_least(gathered_, buffer_bytes_ / (2 * sizeof(Record))).data();
  parallel_for(groups.size(), [&](std::size_t slot) {
    Record* first = buffer;
    for (const Group& earlier : groups.first(slot)) first += earlier.records;
    Record* last = first;
    for (const Chunk& slice : slices(groups[slot])) {
      slice.read(0, std::span{last, slice.size() / sizeof(Record)});
      last += slice.size() / sizeof(Record);
    }
    sort_in_memory({first, last});
    work(slot, {first, last});
  });
  for (std::size_t slot = 0; slot < groups.size(); ++slot) commit(slot);
}

template <typename Record>
void Sorter<Record>::split(const Group& group, const Work& work, const Commit& commit) {
  gathered_ = Buffer<Record>{};
  const std::vector<Chunk> pieces = slices(group);
  const std::size_t lanes = lanes_.size();
  const auto each_piece = [&](const auto& visit) {
    parallel_for(lanes, [&](std::size_t lane) {
      Buffer<Record> buffer;
      for (std::size_t at = lane; at < pieces.size(); at += lanes)
        visit(lane, pieces[at].view(0, pieces[at].size() / sizeof(Record), buffer));
    });
  };
  std::vector<Keys> seen(lanes, {keys_.highest, keys_.lowest});
  each_piece([&](std::size_t lane, std::span<const Record> records) {
    Keys own = seen[lane];
    for (const Record& record : records)
      own = {std::min(own.lowest, key_of(record)), std::max(own.highest, key_of(record))};
    seen[lane] = own;
  });
  const Keys keys{std::ranges::min(seen, {}, &Keys::lowest).lowest,
                  std::ranges::max(seen, {}, &Keys::highest).highest};
  if (keys.lowest == keys.highest) {
    Buffer<Record> buffer;
    for (const Chunk& piece : pieces) {
      work(0, piece.view(0, piece.size() / sizeof(Record), buffer));
      commit(0);
    }
    return;
  }
  Sorter finer{*this, keys, group.records};
  each_piece([&](std::size_t lane, std::span<const Record> records) { finer.add(lane, records); });
  std::move(finer).drain(work, commit);
}

template class Sorter<std::uint64_t>;
template class Sorter<KeyedValue>;

}  // namespace weir
