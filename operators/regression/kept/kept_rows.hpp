#pragma once

#include <weir/operators/regression/intake/design.hpp>
#include <weir/operators/store/entry_store.hpp>
#include <weir/operators/store/table_block.hpp>

namespace weir {

/// The columns of a kept row: the keys of its groups; the slot of its level in each factor; its
/// values in those slots; and its first slots, after which all are zero. Values are times the root
/// of the row's weight, which slot 0 thus holds.
struct KeptLayout {
  [[nodiscard]] constexpr Index first_level() const { return keys; }
  [[nodiscard]] constexpr Index first_level_value() const { return keys + factors; }
  [[nodiscard]] constexpr Index first_slot() const { return keys + 2 * factors; }

  Index keys = 0;
  Index factors = 0;
};

/// The rows that a fit needs once more after the pass.
class KeptRows {
 public:
  /// `scratch` may be null. `cause` is the subject of a message about a full store.
  KeptRows(std::size_t memory, std::shared_ptr<Scratch> scratch, std::string cause)
      : store_{memory, std::move(scratch)}, cause_{std::move(cause)} {}

  /// Takes blocks from encode_table().
  void append(std::span<const std::byte> blocks);

  /// Throws unless there is room for more.
  void require_room() const;

  /// `more` are blocks to be saved after the others. The snapshot may have another store already.
  void save(Snapshot& snapshot, std::span<const std::byte> more = {}) const;

  /// Moves what save() has added into a snapshot of its own, if there is any.
  static std::optional<Snapshot> take_from(Snapshot& snapshot);

  /// Adds the rows from take_from(). If they do not fit, it throws and changes nothing.
  void merge(const Snapshot& saved, KeptLayout layout, const Design::Translation& translation);

  void scale(double factor) { store_.scale(factor); }

  [[nodiscard]] const EntryStore& store() const { return store_; }
  [[nodiscard]] std::uint64_t rows() const { return store_.totals().entries; }

  /// Visits the blocks of one of `lanes` consecutive shares.
  void each_block_of(std::size_t lane, std::size_t lanes,
                     const std::function<void(const Block&)>& visit) const;

 private:
  EntryStore store_;
  std::string cause_;
};

/// Rows with all of their values, on their way through a solver. Each is a column of the matrices.
struct Slab {
  Eigen::Ref<Matrix> values;
  MatrixIn keys;
  /// If it is not empty, a row whose entry is 0 counts for nothing.
  std::span<const double> weights{};
};

/// Goes through all rows, in lanes that do not depend on the threads.
struct Sweep {
  using Visit = std::function<void(std::size_t lane, const Slab&)>;

  std::size_t lanes = 1;
  std::function<void(const Visit&)> run;
};

/// Spreads kept rows over some of the slots.
class SlotReader {
 public:
  /// `slots` are those that are wanted, in their order, of `slot_count`.
  SlotReader(KeptLayout layout, std::span<const std::uint32_t> slots, std::size_t slot_count);

  /// Reads rows from `first` on. `values` may have spare rows, which become zero.
  void read(const TableBlock& block, Index first, Eigen::Ref<Matrix> values,
            Eigen::Ref<Matrix> keys) const;

  /// Over all rows of a store.
  [[nodiscard]] Sweep sweep(const KeptRows& kept, std::size_t lanes) const;

  [[nodiscard]] Index width() const { return std::ssize(slots_); }

 private:
  KeptLayout layout_;
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint32_t> places_;  // Of each slot among those.
};

}  // namespace weir
