#include <algorithm>
#include <cstring>

#include <weir/engine/memory.hpp>
#include <weir/engine/sharded_updates.hpp>
#include <weir/operators/store/entry_store.hpp>
#include <weir/operators/store/table_block.hpp>

namespace weir {
namespace {

// What a segment costs beside its bytes. It matters where fading seals many small ones.
constexpr std::size_t segment_overhead = 256;
// A sweep checks in after each lane has had this many.
constexpr std::size_t segments_per_task = 8;
constexpr std::size_t copied_at_once = 8_KiB;
constexpr std::size_t segments_per_part = 2;

}  // namespace

EntryStore::EntryStore(std::size_t memory, std::shared_ptr<Scratch> scratch)
    : memory_{memory},
      // One huge page, where the budget allows.
      segment_bytes_{memory < 32_MiB ? 1_MiB : 2_MiB},
      scratch_{std::move(scratch)} {}

void EntryStore::append(const Block& block) {
  const std::span<const std::byte> bytes = block.bytes();
  if (filled_ + bytes.size() > segment_bytes_ || block.weight() != tail_.weight) seal();
  if (filled_ == 0) {
    if (tail_.bytes.size() == 0) tail_.bytes = Chunk::allocate(segment_bytes_);
    tail_ = {tail_.bytes, block.weight(), totals_.entries};
  }
  // With many threads, even this copy would be much of what has to keep order.
  const std::size_t pieces =
      ShardedUpdates::worthwhile() ? pieces_in(bytes.size(), copied_at_once) : 1;
  parallel_for(pieces, [&](std::size_t piece) {
    const Share share{bytes.size(), piece, pieces};
    tail_.bytes.write(filled_ + share.begin, bytes.subspan(share.begin, share.size()));
  });
  filled_ += bytes.size();
  tail_.has_partial_rows |= block.header().partial != 0;
  count(block);
}

void EntryStore::adopt(const Chunk& blocks) {
  seal();
  sealed_.push_back({blocks, 1, totals_.entries});
  sealed_memory_ += blocks.size();
  weir::each_block(blocks.as<std::byte>(), [&](const Block& block) { count(block); });
  mixed_ = true;
  identity_.reset();
}

void EntryStore::all_or_nothing(const std::function<void()>& appending) {
  seal();
  const auto before =
      std::tuple{totals_, uniform_, mixed_, sealed_memory_, kept_memory_, outgrown_};
  const std::size_t segments = sealed_.size();
  try {
    appending();
  } catch (...) {
    writing_ = {};
    sealed_.resize(segments);
    written_ = std::min(written_, segments);
    filled_ = 0;
    std::tie(totals_, uniform_, mixed_, sealed_memory_, kept_memory_, outgrown_) = before;
    throw;
  }
}

void EntryStore::count(const Block& block) {
  const BlockHeader& header = block.header();
  totals_.bytes += header.bytes;
  if (block.has_names()) {
    totals_.names += header.count;
    totals_.name_bytes += header.bytes;
    return;
  }
  const bool goes_on = header.partial != 0 && header.lowest_row == totals_.rows.highest &&
                       totals_.open_row_end && header.lowest_column > *totals_.open_row_end;
  totals_.rising_rows &= block.has_rows() && (totals_.entries == 0 || goes_on ||
                                              header.lowest_row > totals_.rows.highest);
  totals_.open_row_end = header.partial != 0 ? std::optional{header.highest_column} : std::nullopt;
  totals_.entries += header.count;
  if (block.has_runs()) totals_.entries_in_runs += header.count;
  totals_.rows.include(header.lowest_row, header.highest_row);
  totals_.columns.include(header.lowest_column, header.highest_column);
  totals_.ids = totals_.rows;
  totals_.ids.include(totals_.columns.lowest, totals_.columns.highest);
  if (header.real != ValueForm::constant || header.imaginary != ValueForm::absent) {
    mixed_ = true;
    return;
  }
  const Uniform own{block.weight() * block.constant(), header.symmetry};
  mixed_ |= uniform_ && *uniform_ != own;
  uniform_ = own;
}

void EntryStore::seal() {
  if (filled_ == 0) return;
  Segment sealed = segment(sealed_.size());
  if (filled_ < segment_bytes_ / 2) {
    sealed.bytes = Chunk::allocate(filled_);
    tail_.bytes.read(0, sealed.bytes.as<std::byte>());
    sealed_memory_ += filled_ + segment_overhead;
  } else {
    sealed.whole = std::exchange(tail_.bytes, {});
    sealed_memory_ += segment_bytes_ + segment_overhead;
  }
  sealed_.push_back(std::move(sealed));
  filled_ = 0;
  outgrown_ |= sealed_memory_ + (moves_all_ ? 1 : 3) * segment_bytes_ > memory_;
  if (!outgrown_ && !moves_all_) {
    written_ = sealed_.size();
    kept_memory_ = sealed_memory_;
  }
  if (outgrown_ && !full()) move_to_scratch();
}

// As a rule all of it goes, since the solver will have better uses for the memory.
void EntryStore::move_to_scratch() {
  try {
    if (!file_) file_ = scratch_->create_file();
    for (finish_write(); written_ < sealed_.size(); finish_write()) {
      const std::span source = sealed_[written_].bytes.as<std::byte>();
      const Chunk target{file_, file_->extend(source.size()), source.size()};
      writing_ = std::async(std::launch::async, [source, target] {
        target.write(0, source);
        return Chunk{target};
      });
      if (written_ + 1 == sealed_.size()) return;
    }
  } catch (const ScratchError& error) {
    failure_ = error.what();
  }
}

void EntryStore::finish_write() {
  if (!writing_.valid()) return;
  Segment& segment = sealed_[written_];
  segment.bytes = writing_.get();
  ++written_;
  // Its memory serves again, unless a snapshot still has it.
  const Chunk memory = std::exchange(segment.whole, {});
  if (memory.unique()) tail_.bytes = memory;
}

EntryStore::Segment EntryStore::segment(std::size_t at) const {
  if (at < sealed_.size()) return sealed_[at];
  return {
      tail_.bytes.slice(0, filled_), tail_.weight, tail_.first_entry, {}, tail_.has_partial_rows};
}

std::size_t EntryStore::resident_bytes() const {
  if (written_ == 0) return sealed_memory_ + tail_.bytes.size();
  return kept_memory_ + (sealed_.size() - written_ + 1) * segment_bytes_ +
         sealed_.size() * sizeof(Segment);
}

// Block by block, so that what is read stays in the cache. Each read brings the next header along.
void EntryStore::read_segment(const Segment& segment, Buffer<std::byte>& buffer,
                              const Visit& visit) {
  const std::size_t size = segment.bytes.size();
  std::uint64_t first_entry = segment.first_entry;
  std::uint32_t length = 0;
  Snapshot::expect(size >= sizeof(BlockHeader), "store");
  segment.bytes.read(0, std::span{&length, 1});
  for (std::size_t offset = 0; offset < size;) {
    Snapshot::expect(length <= most_block_bytes, "store");
    const std::span<const std::byte> bytes =
        segment.bytes.view(offset, std::min(size - offset, length + sizeof(length)), buffer);
    const Block block{bytes, segment.weight};
    visit(block, first_entry);
    if (!block.has_names()) first_entry += block.header().count;
    offset += block.bytes().size();
    const std::span<const std::byte> next = bytes.subspan(block.bytes().size());
    Snapshot::expect(offset == size || next.size() == sizeof(length), "store");
    if (offset < size) std::memcpy(&length, next.data(), sizeof(length));
  }
}

void EntryStore::each_block(const Visit& visit) const {
  Buffer<std::byte> buffer;
  for (std::size_t at = 0; at < segment_count(); ++at) read_segment(segment(at), buffer, visit);
}

void EntryStore::each_block_of(std::size_t at, const Visit& visit) const {
  Buffer<std::byte> buffer;
  read_segment(segment(at), buffer, visit);
}

std::vector<std::size_t> EntryStore::segments_with_partial_rows() const {
  std::vector<std::size_t> found;
  for (std::size_t at = 0; at < segment_count(); ++at) {
    if ((at < sealed_.size() ? sealed_[at] : tail_).has_partial_rows) found.push_back(at);
  }
  return found;
}

void EntryStore::drain(const Visit& visit) && {
  writing_ = {};
  Buffer<std::byte> buffer;
  for (Segment& each : sealed_) read_segment(std::exchange(each, {}), buffer, visit);
  if (filled_ > 0) read_segment(segment(sealed_.size()), buffer, visit);
}

void EntryStore::sweep(const Workspace& workspace,
                       const std::function<Visit(std::size_t)>& begin_task) const {
  const std::size_t lanes = std::min(workspace.lanes(), segment_count());
  if (lanes == 0) return;
  const std::size_t rounds = pieces_in(segment_count(), lanes * segments_per_task);
  for (std::size_t round = 0; round < rounds; ++round) {
    workspace.check_in();
    parallel_for(lanes, [&](std::size_t lane) {
      const Share share{segment_count(), round * lanes + lane, rounds * lanes};
      const Visit visit = begin_task(lane);
      Buffer<std::byte> buffer;
      for (std::size_t at = share.begin; at < share.end; ++at) {
        if (at + 1 < share.end) segment(at + 1).bytes.expect_read();
        read_segment(segment(at), buffer, visit);
      }
    });
  }
}

void EntryStore::sweep_entries(
    const Workspace& workspace,
    const std::function<void(std::size_t, EntryList&, Symmetry, std::uint64_t)>& visit) const {
  sweep(workspace, [&](std::size_t lane) {
    return [&, lane, list = EntryList{}](const Block& block, std::uint64_t first_entry) mutable {
      if (block.has_names()) return;
      block.decode(list);
      visit(lane, list, block.header().symmetry, first_entry);
    };
  });
  Workspace::tidy_after(totals_.bytes);
}

void EntryStore::scale(double factor) {
  for (Segment& each : sealed_) each.weight *= factor;
  tail_.weight *= factor;
  if (uniform_) uniform_->value *= factor;
}

// The tail is not sealed for this, so that checkpoints leave no trace in the results.
void EntryStore::save(Snapshot& snapshot) const {
  std::vector<double> weights;
  snapshot.log.identity = identity_;
  for (const Segment& each : sealed_) {
    snapshot.log.segments.push_back(each.bytes);
    weights.push_back(each.weight);
  }
  weights.push_back(tail_.weight);
  snapshot.own("store weights", std::move(weights));
  const std::span<const std::byte> tail = tail_.bytes.as<std::byte>().first(filled_);
  snapshot.own("store tail", Buffer<std::byte>(tail.begin(), tail.end()));
  snapshot.facts["store bytes"] = totals_.bytes;
}

bool EntryStore::saved_in(const Snapshot& snapshot) {
  return snapshot.arrays.contains("store weights");
}

void EntryStore::each_saved_block(const Snapshot& snapshot,
                                  const std::function<void(const Block&)>& visit, bool tables) {
  const std::vector<Chunk>& segments = snapshot.log.segments;
  const auto weights = snapshot.array("store weights", segments.size() + 1);
  const auto checked = [&](const Block& block, std::uint64_t /*first_entry*/ = 0) {
    if (tables) {
      TableBlock{block}.check();
    } else {
      block.check();
    }
    visit(block);
  };
  Buffer<std::byte> buffer;
  for (std::size_t at = 0; at < segments.size(); ++at)
    read_segment({segments[at], weights[at], 0}, buffer, checked);
  weir::each_block(snapshot.array<std::byte>("store tail"),
                   [&](const Block& block) { checked(Block{block.bytes(), weights.back()}); });
}

void EntryStore::each_saved_part(Snapshot whole, const Snapshot& blank,
                                 const std::function<void(const Snapshot&)>& take) {
  const std::vector<Chunk> segments = std::exchange(whole.log, {}).segments;
  const std::span<const double> weights = whole.array("store weights");
  for (std::size_t first = 0; first < segments.size(); first += segments_per_part) {
    const std::size_t count = std::min(segments_per_part, segments.size() - first);
    Snapshot part = blank;
    part.log.segments.assign(&segments[first], &segments[first] + count);
    part.view("store weights", weights.subspan(first, count + 1));
    part.view("store tail", std::span<const std::byte>{});
    take(part);
  }
  whole.own("store weights", std::vector{weights.back()});
  take(whole);
}

}  // namespace weir
