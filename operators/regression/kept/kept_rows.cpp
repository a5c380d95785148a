#include <algorithm>
#include <cmath>

#include <weir/engine/parallel.hpp>
#include <weir/operators/regression/kept/kept_rows.hpp>

namespace weir {
namespace {

constexpr Index values_in_slab = 32768;
constexpr Index least_slab_rows = 128;

std::size_t slot_in(double stored, std::size_t slot_count) {
  Snapshot::expect(stored >= 0 && stored < static_cast<double>(slot_count), "kept rows");
  return static_cast<std::size_t>(stored);
}

bool changes_nothing(const Design::Translation& translation) {
  for (std::size_t slot = 0; slot < translation.slots.size(); ++slot) {
    if (translation.slots[slot] != slot || translation.offsets[slot].high != 0) return false;
  }
  return true;
}

Matrix translated(const Matrix& rows, KeptLayout layout, const Design::Translation& translation) {
  const Index first = layout.first_slot();
  const std::span targets = std::span{translation.slots}.first(to_size(rows.rows() - first));
  Matrix own = Matrix::Zero(first + std::ranges::max(targets) + 1, rows.cols());
  own.topRows(first) = rows.topRows(first);
  for (double& level : own.middleRows(layout.first_level(), layout.factors).reshaped())
    level = translation.slots[slot_in(level, translation.slots.size())];
  for (std::size_t slot = 0; slot < targets.size(); ++slot) {
    own.row(first + targets[slot]) =
        rows.row(first + to_index(slot)) + translation.offsets[slot].value() * rows.row(first);
  }
  return own;
}

}  // namespace

void KeptRows::append(std::span<const std::byte> blocks) {
  each_block(blocks, [&](const Block& block) { store_.append(block); });
}

void KeptRows::require_room() const {
  if (!store_.full()) return;
  if (!store_.scratch_failure().empty())
    throw ScratchError{cause_ + " needs the rows kept: " + store_.scratch_failure()};
  throw BudgetError{cause_ + " needs more room; use `scratch`, or raise `memory`"};
}

void KeptRows::save(Snapshot& snapshot, std::span<const std::byte> more) const {
  Snapshot own;
  store_.save(own);
  const std::span saved_tail = own.array<std::byte>("store tail");
  Buffer<std::byte> tail(saved_tail.size() + more.size());
  std::ranges::copy(more, std::ranges::copy(saved_tail, tail.begin()).out);
  snapshot.own("kept tail", std::move(tail));
  snapshot.arrays["kept weights"] = own.arrays.at("store weights");
  // A state has one log. If two stores share it, it no longer grows only at its end.
  snapshot.log.identity = snapshot.log.segments.empty() ? own.log.identity : nullptr;
  std::ranges::move(own.log.segments, std::back_inserter(snapshot.log.segments));
}

std::optional<Snapshot> KeptRows::take_from(Snapshot& snapshot) {
  if (!snapshot.arrays.contains("kept weights")) return std::nullopt;
  std::vector<Chunk>& segments = snapshot.log.segments;
  const std::size_t count = snapshot.array("kept weights").size() - 1;
  Snapshot::expect(count <= segments.size(), "kept weights");
  Snapshot own;
  own.arrays = {{"store weights", snapshot.stored_array("kept weights")},
                {"store tail", snapshot.stored_array("kept tail")}};
  own.log.segments.assign(segments.end() - to_index(count), segments.end());
  segments.resize(segments.size() - count);
  return own;
}

void KeptRows::merge(const Snapshot& saved, KeptLayout layout,
                     const Design::Translation& translation) {
  const bool verbatim = changes_nothing(translation);
  Matrix rows;
  Buffer<std::byte> blocks;
  const auto take = [&](const Block& block) {
    const TableBlock table{block};
    const Index slots = table.columns() - layout.first_slot();
    Snapshot::expect(slots > Design::target && slots <= std::ssize(translation.slots), "kept rows");
    if (verbatim) {
      store_.append(block);
    } else {
      table.decode(rows);
      blocks.clear();
      encode_table(translated(rows, layout, translation), blocks);
      each_block(blocks,
                 [&](const Block& own) { store_.append(Block{own.bytes(), block.weight()}); });
    }
    require_room();
  };
  store_.all_or_nothing([&] { EntryStore::each_saved_block(saved, take, true); });
}

void KeptRows::each_block_of(std::size_t lane, std::size_t lanes,
                             const std::function<void(const Block&)>& visit) const {
  const Share share{store_.segment_count(), lane, lanes};
  for (std::size_t segment = share.begin; segment < share.end; ++segment)
    store_.each_block_of(segment, [&](const Block& block, std::uint64_t) { visit(block); });
}

SlotReader::SlotReader(KeptLayout layout, std::span<const std::uint32_t> slots,
                       std::size_t slot_count)
    : layout_{layout}, slots_{slots.begin(), slots.end()}, places_(slot_count, KeyIndex::absent) {
  for (std::uint32_t place = 0; place < slots.size(); ++place) places_[slots[place]] = place;
}

void SlotReader::read(const TableBlock& block, Index first, Eigen::Ref<Matrix> values,
                      Eigen::Ref<Matrix> keys) const {
  for (Index key = 0; key < keys.rows(); ++key) block.decode(key, first, keys.row(key));
  values.setZero();
  for (Index place = 0; place < width(); ++place) {
    const Index column = layout_.first_slot() + slots_[to_size(place)];
    if (column < block.columns()) block.decode(column, first, values.row(place));
  }
  if (layout_.factors == 0) return;
  Eigen::RowVectorXd levels(values.cols());
  Eigen::RowVectorXd amounts(values.cols());
  for (Index factor = 0; factor < layout_.factors; ++factor) {
    block.decode(layout_.first_level() + factor, first, levels);
    block.decode(layout_.first_level_value() + factor, first, amounts);
    for (Index row = 0; row < values.cols(); ++row) {
      const std::uint32_t place = places_[slot_in(levels(row), places_.size())];
      if (place != KeyIndex::absent) values(place, row) = amounts(row);
    }
  }
}

Sweep SlotReader::sweep(const KeptRows& kept, std::size_t lanes) const {
  const auto run_lane = [reader = *this, &kept, lanes](std::size_t lane,
                                                       const Sweep::Visit& visit) {
    Matrix values(reader.width(), std::max(values_in_slab / reader.width(), least_slab_rows));
    Matrix keys(reader.layout_.keys, values.cols());
    Index filled = 0;
    const auto pass_on = [&] {
      if (filled > 0) visit(lane, {values.leftCols(filled), keys.leftCols(filled)});
      filled = 0;
    };
    kept.each_block_of(lane, lanes, [&](const Block& block) {
      const TableBlock table{block};
      for (Index first = 0, count = 0; first < table.rows(); first += count) {
        count = std::min(table.rows() - first, values.cols() - filled);
        reader.read(table, first, values.middleCols(filled, count), keys.middleCols(filled, count));
        if (block.weight() != 1) values.middleCols(filled, count) *= std::sqrt(block.weight());
        filled += count;
        if (filled == values.cols()) pass_on();
      }
    });
    pass_on();
  };
  return {lanes, [=](const Sweep::Visit& visit) {
            parallel_for(lanes, [&](std::size_t lane) { run_lane(lane, visit); });
          }};
}

}  // namespace weir
