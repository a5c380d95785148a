#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/columns.hpp>
#include <weir/operators/key_index.hpp>
#include <weir/operators/rows/numbering.hpp>
#include <weir/operators/rows/panel.hpp>
#include <weir/operators/rows/sparse_panel.hpp>

// The one way from the rows of any input to selected, shifted columns, for pca, regress, predict
// and transform.
namespace weir {

/// A numeric column that is wanted.
struct Variable {
  std::string name;
  /// Subtracted from the column, so that a large mean costs no digits.
  double shift = 0;
  /// The shift came off before rounding, so the column's size says nothing of its noise.
  bool exact_origin = false;
  double rounding = 0;  ///< As in Column.
  double noise = 0;     ///< Of a column that was computed from others: the length of its error.
};

/// The name under which the label of sparse rows is a variable.
inline constexpr const char* label_name = "label";

struct RowSelection {
  /// They fill the slots from 1 on. Slot 0 holds ones.
  std::span<const Variable> numbers{};
  std::vector<std::string> texts{};
  std::string weight{};
  std::vector<std::string> groups{};  ///< Columns of either type.
  /// That of the variables which are called "3".
  Numbering numbering{};
  /// If it is not empty, for each text the column that its indicators are multiplied by, or "".
  std::vector<std::string> multipliers{};
  bool computed = false;  ///< The user has not seen these columns, so messages do not number them.
};

/// Which records of a batch can be used.
struct Screening {
  [[nodiscard]] bool is_usable(std::size_t record) const {
    return record >= dropped.size() || dropped[record] == 0;
  }

  std::vector<std::uint8_t> dropped;  ///< Empty if none is.
  std::size_t dropped_count = 0;
  std::string first_missing;  ///< The first column that lacks a value.
};

/// Where a selection lies in the rows of one schema. It never changes, so any thread may use it.
class RowBinding {
 public:
  /// Throws an InputError if a column is absent or has the other type.
  RowBinding(std::shared_ptr<const Schema> schema, const RowSelection& selection);

  [[nodiscard]] const Schema& schema() const { return *schema_; }
  [[nodiscard]] Index slots() const { return offsets_.size(); }
  /// What is added to each slot's column.
  [[nodiscard]] const Vector& offsets() const { return offsets_; }
  [[nodiscard]] const std::vector<std::size_t>& text_columns() const { return text_columns_; }

  /// Whether a position in a table, or an id of sparse rows, is one of the numbers.
  [[nodiscard]] bool uses(std::uint64_t column) const;

  /// A row with a missing value or a weight of 0 is dropped. Throws a RecordError for an infinite
  /// value or a negative weight.
  void screen(const Batch& batch, Screening& screening) const;

  /// Appends usable records from `first` on until the panel is full, and returns the next one.
  /// Records past the last stand for the rows without entries.
  std::size_t append(const Batch& batch, const Screening& screening, std::size_t first,
                     Panel& panel) const;

  /// Up to `most` usable records from `first` on where they lie, or none if they need encoding.
  [[nodiscard]] PlainRows plain_rows(const Batch& batch, const Screening& screening,
                                     std::size_t first, std::size_t most) const;

  /// Fills the panel with the usable records, if they are sparse enough for that to pay. Returns
  /// whether it has. Each row starts with the slots 0 and 1.
  bool encode_sparse(const Batch& batch, const Screening& screening, SparsePanel& panel) const;

  /// The slot of an id of sparse rows or entries, or KeyIndex::absent.
  [[nodiscard]] std::uint32_t slot_of_id(std::uint64_t id) const {
    const std::uint32_t place = ids_.find(id);
    return place == KeyIndex::absent ? place : slots_by_place_[place];
  }

  /// A column for each group, with the key of each record. One more row stands for those without
  /// entries.
  void group_keys(const Batch& batch, Matrix& keys) const;

  /// What the indicator of a text's level is in that record of a table.
  [[nodiscard]] double multiplier(const Batch& batch, std::size_t record, std::size_t text) const {
    const std::optional<std::size_t> column = multiplier_columns_[text];
    return column ? batch.table()[record * columns_.size() + *column] + columns_[*column].origin
                  : 1;
  }

  /// Gives each variable the median of its first values as its shift. Returns false, and changes
  /// nothing, if the first variable has no value yet.
  bool choose_shifts(const Batch& batch, std::span<Variable> numbers) const;

  /// Raises each variable's rounding to that of its column.
  void note_rounding(std::span<Variable> numbers) const;

 private:
  class Placer;

  template <typename Visit>
  void each_number(const Visit& visit) const;

  /// A sparse row is spread over `buffer`, which has only the wanted columns.
  const double* row_of(const Batch& batch, std::size_t record, std::vector<double>& buffer) const;
  [[nodiscard]] bool is_usable(const double* row, std::size_t record,
                               std::string& first_missing) const;
  [[nodiscard]] double weight_of(const double* row) const;

  std::shared_ptr<const Schema> schema_;
  std::vector<Column> sparse_columns_;
  std::span<const Column> columns_;  // Of the table, or the above.
  KeyIndex ids_;
  std::vector<std::uint32_t> columns_by_place_;  // By the place of an id among `ids_`.
  std::vector<std::uint32_t> slots_by_place_;
  std::optional<std::size_t> label_column_;

  std::vector<ColumnRun> runs_;
  Vector offsets_;
  std::vector<std::size_t> text_columns_;
  std::optional<std::size_t> weight_column_;
  std::vector<std::optional<std::size_t>> multiplier_columns_;
  std::vector<std::size_t> group_columns_;
  bool computed_;
};

/// Passes a binding from the ordered stage, which makes it, to the batches that are being prepared.
template <typename Binding>
class Published {
 public:
  /// Null unless the current one serves that schema.
  [[nodiscard]] std::shared_ptr<const Binding> for_rows(const Schema& schema) const {
    std::unique_lock lock{mutex_};
    const std::shared_ptr<const Binding> binding = binding_;
    lock.unlock();
    return binding && binding->schema().same_rows(schema) ? binding : nullptr;
  }

  void set(std::shared_ptr<const Binding> binding) {
    const std::lock_guard lock{mutex_};
    binding_ = std::move(binding);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Binding> binding_;
};

/// The first rows are all that a producer's types are guessed from, so one bad producer may call a
/// numeric column text. Returns whether a sketch should drop the few rows that it has and take the
/// types of `schema` instead.
bool overrules_guess(const Schema& schema, std::span<const std::string> text_columns,
                     std::uint64_t rows);

/// Whether a batch has neither rows nor, as the first table of a divided pass has, columns to
/// adopt.
bool says_nothing(const Batch& batch);

/// A header's word alone must not keep the pass busy for hours.
void require_few_empty_rows(std::uint64_t empty, std::uint64_t listed);
inline void require_few_empty_rows(const Batch& batch) {
  require_few_empty_rows(batch.empty_rows, batch.first_record + batch.records());
}

/// Looks a level up in a map, and takes another Unicode spelling of it for the same.
template <typename Levels>
auto find_level(Levels& levels, const std::string& level) {
  const auto exact = levels.find(level);
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  if (exact != levels.end() || std::ranges::all_of(level, is_ascii)) return exact;
  return std::ranges::find(levels, composed(level),
                           [](const auto& known) { return composed(known.first); });
}

/// Up to this many slots, the products of a batch are summed while it is prepared.
inline constexpr Index most_prepared_slots = 97;

/// Calls `take` with the usable records, a block that fits the cache at a time.
void each_panel(const RowBinding& binding, const Batch& batch, const Screening& screening,
                const std::function<void(const MatrixIn&)>& take);

struct RowList;

/// Lists each usable record of a table under its place in the batch, with columns that count the
/// slots after the ones. Zeros are left out where there are many, but each row has an entry. A
/// record that is not usable gets one NaN.
void list_rows(const RowBinding& binding, const Batch& batch, const Screening& screening,
               RowList& rows);

/// The upper triangle of the products of the slots, over the usable records.
Matrix batch_products(const RowBinding& binding, const Batch& batch, const Screening& screening);

}  // namespace weir
