#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/store/block.hpp>

namespace weir {

/// Whether an input numbers its rows itself. It may then leave out those without entries.
inline bool has_row_ids(const Schema& schema) {
  return schema.layout == Layout::entries ||
         (schema.layout == Layout::sparse_rows && !schema.labelled && schema.rows > 0);
}

/// Gives the rows of all inputs one run of ids, which starts where the first input's does. An input
/// with ids of its own takes as many as it declares, as soon as it begins.
class SampleNumbers {
 public:
  /// What to add to the ids of a batch's rows, or to their places in the batch if they have none.
  /// Throws an InputError if there would be too many.
  [[nodiscard]] std::uint64_t offset_of(const Batch& batch) const;

  /// Whether a row of the batch's input may come in parts.
  [[nodiscard]] bool may_split(const Batch& batch) const;

  /// Returns whether the batch begins an input.
  bool add(const Batch& batch);

  /// Puts the other's rows after these, and returns what to add to their ids.
  std::uint64_t append(const SampleNumbers& other);

  /// What has been handed out.
  [[nodiscard]] std::uint64_t first_id() const { return first_id_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Of an input that has not ended, only the listed rows count, if each came in one piece.
  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] bool has_open_input() const { return !open_.empty(); }
  [[nodiscard]] bool has_open_split_input() const;

  /// Those of a state that has no rows yet, but would number them alike.
  [[nodiscard]] SampleNumbers without_rows() const { return {first_id_, 0}; }

  SampleNumbers() = default;
  SampleNumbers(std::uint64_t first_id, std::uint64_t size) : first_id_{first_id}, size_{size} {}
  void save(Snapshot& snapshot) const;
  static SampleNumbers load(const Snapshot& snapshot);

 private:
  /// An input with ids of its own, whose end has not come.
  struct OpenInput {
    [[nodiscard]] std::uint64_t unlisted_rows() const {
      return split != 0 || listed_rows > declared_rows ? 0 : declared_rows - listed_rows;
    }

    std::uint64_t identity;  // As in Schema.
    std::uint64_t offset;
    std::uint64_t declared_rows;
    std::uint64_t listed_rows;
    std::uint16_t split;
    std::uint16_t joined_late;  // Its first rows went elsewhere, so it must not split any.
    std::uint32_t place;        // As Batch::input, or `earlier_pass`.
  };

  [[nodiscard]] std::size_t find(const Batch& batch) const;

  std::uint64_t first_id_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t unlisted_ = 0;  // Of inputs that broke off.
  std::vector<OpenInput> open_;
};

/// The names that an input has for its rows, if any, with `offset` added to their ids.
void each_name_block(const Schema& schema, std::uint64_t offset,
                     const std::function<void(const Block&)>& take);

}  // namespace weir
