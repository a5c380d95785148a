#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/operators/rows/group_keys.hpp>
#include <weir/operators/rows/row_binding.hpp>
#include <weir/operators/rows/shift_sample.hpp>
#include <weir/operators/store/row_block.hpp>

namespace weir {
namespace {

constexpr std::uint64_t most_overruled_rows = 32;
constexpr std::uint64_t empty_rows_on_trust = 1'000'000;
constexpr std::uint64_t empty_rows_per_row = 100;
constexpr Index values_in_cache = 16384;
// BLAS does about a hundred products in the time of one that is scattered and exact.
constexpr std::size_t least_zeros_per_term = 8;
// Shifted columns are in every row, and must not outnumber the entries by more than this.
constexpr std::size_t most_terms_per_entry = 3;

bool is_id(std::string_view name) {
  return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

/// Finds the column of each name.
class RowBinding::Placer {
 public:
  Placer(RowBinding& binding, const Numbering& numbering)
      : binding_{binding},
        schema_{*binding.schema_},
        numbering_{numbering},
        finder_{schema_.columns} {}

  std::size_t place(const std::string& name, bool text) {
    if (schema_.layout == Layout::table) return in_table(name, text);
    if (text) throw InputError{"there is no text column " + quote(name)};
    std::vector<Column>& columns = binding_.sparse_columns_;
    if (schema_.labelled && name == label_name) {
      binding_.label_column_ = columns.size();
      columns.push_back({name});
      return columns.size() - 1;
    }
    const std::uint32_t at = binding_.ids_.insert(id_of(name));
    if (at == binding_.columns_by_place_.size()) {
      binding_.columns_by_place_.push_back(static_cast<std::uint32_t>(columns.size()));
      columns.push_back({.name = name, .rounding = schema_.rounding});
    }
    return binding_.columns_by_place_[at];
  }

 private:
  /// A feature of sparse rows is found by its position in a table that has no names of its own.
  [[nodiscard]] std::size_t in_table(const std::string& name, bool text) const {
    if (!is_id(name) || schema_.columns.front().name != numbered_column(0))
      return finder_.find(name, text);
    const std::uint64_t position =
        feature_id(name) - numbering_.offset_from(Numbering::of(schema_));
    return finder_.find(numbered_column(position), text);
  }

  [[nodiscard]] std::uint64_t id_of(const std::string& name) const {
    Numbering input = Numbering::of(schema_);
    if (is_id(name)) return feature_id(name) - numbering_.offset_from(input);
    if (!schema_.columns.empty()) return schema_.first_id + finder_.find(name, false);
    if (position_in_name(name)) input.known |= input.largest_id == numbering_.width;
    return input.id_of(name);
  }

  RowBinding& binding_;
  const Schema& schema_;
  const Numbering& numbering_;
  ColumnFinder finder_;
};

/// Calls `visit(slot, column)`.
template <typename Visit>
void RowBinding::each_number(const Visit& visit) const {
  for (const ColumnRun& run : runs_) {
    for (Index at = 0; at < run.length; ++at)
      visit(to_size(run.slot + at), to_size(run.column + at));
  }
}

RowBinding::RowBinding(std::shared_ptr<const Schema> schema, const RowSelection& selection)
    : schema_{std::move(schema)},
      offsets_{Vector::Zero(std::ssize(selection.numbers) + 1)},
      multiplier_columns_(selection.texts.size()),
      computed_{selection.computed} {
  const bool table = schema_->layout == Layout::table;
  Placer placer{*this, selection.numbering};
  for (Index slot = 1; slot < slots(); ++slot) {
    const auto column = to_index(placer.place(selection.numbers[to_size(slot - 1)].name, false));
    if (runs_.empty() || runs_.back().column + runs_.back().length != column)
      runs_.push_back({column, slot, 0});
    ++runs_.back().length;
  }
  for (const std::string& name : selection.texts) text_columns_.push_back(placer.place(name, true));
  if (!selection.weight.empty()) weight_column_ = placer.place(selection.weight, false);
  for (std::size_t at = 0; at < selection.multipliers.size(); ++at) {
    if (!selection.multipliers[at].empty())
      multiplier_columns_[at] = placer.place(selection.multipliers[at], false);
  }
  for (const std::string& name : selection.groups)
    group_columns_.push_back(table ? find_column(schema_->columns, name)
                                   : placer.place(name, false));

  columns_ = table ? schema_->columns : sparse_columns_;
  std::vector<std::uint32_t> slots_by_column(sparse_columns_.size(), KeyIndex::absent);
  each_number([&](std::size_t slot, std::size_t column) {
    offsets_(to_index(slot)) = columns_[column].origin - selection.numbers[slot - 1].shift;
    if (!table) slots_by_column[column] = static_cast<std::uint32_t>(slot);
  });
  for (const std::uint32_t column : columns_by_place_)
    slots_by_place_.push_back(slots_by_column[column]);
}

const double* RowBinding::row_of(const Batch& batch, std::size_t record,
                                 std::vector<double>& buffer) const {
  if (schema_->layout == Layout::table) return batch.table().data() + record * columns_.size();
  buffer.assign(columns_.size(), 0);
  if (record >= batch.row_ends.size()) return buffer.data();
  if (label_column_) buffer[*label_column_] = batch.values[record];
  for (const Entry& entry : batch.sparse_row(record)) {
    const std::uint32_t place = ids_.find(entry.column);
    if (place != KeyIndex::absent) buffer[columns_by_place_[place]] += entry.value;
  }
  return buffer.data();
}

bool RowBinding::uses(std::uint64_t column) const {
  if (schema_->layout != Layout::table) return slot_of_id(column) != KeyIndex::absent;
  return std::ranges::any_of(runs_, [&](const ColumnRun& run) {
    return column - to_size(run.column) < to_size(run.length);
  });
}

double RowBinding::weight_of(const double* row) const {
  return weight_column_ ? row[*weight_column_] + columns_[*weight_column_].origin : 1;
}

bool RowBinding::is_usable(const double* row, std::size_t record,
                           std::string& first_missing) const {
  const auto column_name = [&](std::size_t column) {
    const std::string name = quote(columns_[column].name);
    return sparse_columns_.empty() && !computed_ ? fmt::format("column {} ({})", column + 1, name)
                                                 : "column " + name;
  };
  const double weight = weight_of(row);
  if (weight < 0)
    throw RecordError{record, fmt::format("the weight in {} is negative: {}",
                                          column_name(weight_column_.value_or(0)), weight)};
  if (all_finite({row, columns_.size()})) return weight > 0;

  bool missing = false;
  const auto look = [&](std::size_t column) {
    if (std::isinf(row[column])) throw RecordError{record, column_name(column) + " is infinite"};
    missing |= std::isnan(row[column]);
    if (missing && first_missing.empty()) first_missing = columns_[column].name;
  };
  each_number([&](std::size_t, std::size_t column) { look(column); });
  for (const std::size_t column : text_columns_) look(column);
  if (weight_column_) look(*weight_column_);
  for (const std::optional<std::size_t> column : multiplier_columns_) {
    if (column) look(*column);
  }
  for (const std::size_t column : group_columns_) look(column);
  return !missing && weight > 0;
}

void RowBinding::screen(const Batch& batch, Screening& screening) const {
  screening.dropped.clear();
  screening.dropped_count = 0;
  screening.first_missing.clear();
  const bool table = schema_->layout == Layout::table;
  const auto is_finite = [](const Entry& entry) { return std::isfinite(entry.value); };
  const bool finite = (table && batch.finite) ||
                      (all_finite(batch.table()) && std::ranges::all_of(batch.entries, is_finite));
  if (finite && !weight_column_) return;

  screening.dropped.resize(batch.records());
  std::vector<double> buffer;
  for (std::size_t record = 0; record < batch.records(); ++record) {
    if (is_usable(row_of(batch, record, buffer), record, screening.first_missing)) continue;
    screening.dropped[record] = 1;
    ++screening.dropped_count;
  }
  // A row without entries has no weight either.
  if (!weight_column_) return;
  screening.dropped.resize(batch.records() + batch.empty_rows, 1);
  screening.dropped_count += batch.empty_rows;
}

PlainRows RowBinding::plain_rows(const Batch& batch, const Screening& screening, std::size_t first,
                                 std::size_t most) const {
  if (schema_->layout != Layout::table || weight_column_) return {};
  most = std::min(most, batch.records() - first);
  std::size_t rows = screening.dropped_count == 0 ? most : 0;
  while (rows < most && screening.is_usable(first + rows)) ++rows;
  return {batch.table().data() + first * columns_.size(), rows, columns_.size(), runs_,
          offsets_.data()};
}

std::size_t RowBinding::append(const Batch& batch, const Screening& screening, std::size_t first,
                               Panel& panel) const {
  std::vector<double> buffer;
  std::size_t record = first;
  while (record < batch.records() + batch.empty_rows && !panel.full()) {
    if (!screening.is_usable(record)) {
      ++record;
    } else if (const PlainRows plain = plain_rows(batch, screening, record, panel.room());
               plain.rows > 0) {
      panel.append(plain);
      record += plain.rows;
    } else {
      const double* const row = row_of(batch, record++, buffer);
      const double root = std::sqrt(weight_of(row));
      double* const out = panel.values.col(panel.rows++).data();
      out[0] = root;
      PlainRows{row, 1, columns_.size(), runs_, offsets_.data()}.for_each(
          0, [=](Index slot, double value) { out[slot] = root * value; });
    }
  }
  return record;
}

bool RowBinding::encode_sparse(const Batch& batch, const Screening& screening,
                               SparsePanel& panel) const {
  if (schema_->layout != Layout::sparse_rows || weight_column_ || !group_columns_.empty() ||
      slots() < 2)
    return false;
  std::vector<std::uint32_t> common{0};
  std::vector<std::uint32_t> places(to_size(slots()), KeyIndex::absent);
  for (std::uint32_t slot = 1; slot < slots(); ++slot) {
    if (slot > 1 && offsets_(slot) == 0) continue;
    places[slot] = static_cast<std::uint32_t>(common.size());
    common.push_back(slot);
  }
  const std::size_t terms = batch.entries.size() + common.size() * batch.records();
  if (least_zeros_per_term * terms > to_size(slots()) * batch.records() ||
      terms > most_terms_per_entry * (batch.entries.size() + batch.records()))
    return false;

  panel.clear();
  for (std::size_t record = 0; record < batch.records(); ++record) {
    if (!screening.is_usable(record)) continue;
    const std::size_t first = panel.values.size();
    for (const std::uint32_t slot : common) panel.push(slot, slot == 0 ? 1 : offsets_(slot));
    if (label_column_) panel.values[first + 1] += batch.values[record];
    for (const Entry& entry : batch.sparse_row(record)) {
      const std::uint32_t slot = slot_of_id(entry.column);
      if (slot == KeyIndex::absent) continue;
      if (places[slot] == KeyIndex::absent) {
        panel.push(slot, entry.value);
      } else {
        panel.values[first + places[slot]] += entry.value;
      }
    }
    panel.end_row();
  }
  return true;
}

void RowBinding::group_keys(const Batch& batch, Matrix& keys) const {
  const std::size_t records = batch.records();
  keys.resize(to_index(records) + 1, std::ssize(group_columns_));
  std::vector<double> buffer;
  for (Index at = 0; at < keys.cols(); ++at) {
    const std::size_t column = group_columns_[to_size(at)];
    const std::span own{keys.col(at).data(), records};
    keys(to_index(records), at) = 0;
    if (schema_->layout == Layout::table) {
      keys_of({batch, column}, own);
      continue;
    }
    for (std::size_t record = 0; record < records; ++record)
      own[record] = row_of(batch, record, buffer)[column];
    keys_of({own, columns_[column]}, own);
  }
}

bool RowBinding::choose_shifts(const Batch& batch, std::span<Variable> numbers) const {
  std::vector<double> buffer;
  std::vector<std::vector<double>> sparse_rows;
  std::vector<const double*> rows;
  const auto has_first = [&](const double* row) {
    return std::isfinite(row[runs_.front().column]);
  };
  for (std::size_t record = 0; record < batch.records() && rows.size() < ShiftSample::rows;
       ++record) {
    const double* const row = row_of(batch, record, buffer);
    if (!has_first(row)) continue;
    rows.push_back(row);
    sparse_rows.push_back(std::exchange(buffer, {}));
  }
  if (rows.empty() && batch.empty_rows == 0) return false;
  each_number([&](std::size_t slot, std::size_t column) {
    ShiftSample sample;
    for (const double* const row : rows) sample.add(row[column]);
    Variable& variable = numbers[slot - 1];
    const double origin = columns_[column].origin;
    variable.exact_origin = origin != 0;
    variable.shift =
        origin + (variable.exact_origin ? std::floor(sample.median()) : sample.median());
  });
  return true;
}

void RowBinding::note_rounding(std::span<Variable> numbers) const {
  each_number([&](std::size_t slot, std::size_t column) {
    numbers[slot - 1].rounding = std::max(numbers[slot - 1].rounding, columns_[column].rounding);
  });
}

bool overrules_guess(const Schema& schema, std::span<const std::string> text_columns,
                     std::uint64_t rows) {
  if (schema.typing != Schema::Typing::guessed || rows >= most_overruled_rows) return false;
  return rows == 0 || std::ranges::any_of(schema.columns, [&](const Column& column) {
           return !column.categorical && std::ranges::count(text_columns, column.name) > 0;
         });
}

bool says_nothing(const Batch& batch) {
  const Schema& schema = *batch.schema;
  if (batch.records() + batch.empty_rows > 0 || schema.layout == Layout::entries) return false;
  return schema.layout != Layout::table || schema.typing != Schema::Typing::certain;
}

void require_few_empty_rows(std::uint64_t empty, std::uint64_t listed) {
  if (empty > empty_rows_on_trust + empty_rows_per_row * listed)
    throw InputError{"nearly all of its declared rows have no entry"};
}

void each_panel(const RowBinding& binding, const Batch& batch, const Screening& screening,
                const std::function<void(const MatrixIn&)>& take) {
  const std::size_t records = batch.records() + batch.empty_rows;
  Panel panel;
  panel.reshape(to_size(binding.slots()), 0,
                std::min(values_in_cache / binding.slots() + 1, to_index(records)));
  for (std::size_t record = 0; record < records; panel.rows = 0) {
    record = binding.append(batch, screening, record, panel);
    if (panel.rows > 0) take(panel.values.leftCols(panel.rows));
  }
}

void list_rows(const RowBinding& binding, const Batch& batch, const Screening& screening,
               RowList& rows) {
  // With more zeros than this, listing the columns takes less room than the zeros do.
  constexpr Index most_zeros_in_hundred = 35;
  rows.clear();
  std::size_t record = 0;
  const auto pass_dropped = [&] {
    for (; record < batch.records() && !screening.is_usable(record); ++record) {
      rows.push(0, std::numeric_limits<double>::quiet_NaN());
      rows.end_row(record);
    }
  };
  each_panel(binding, batch, screening, [&](const MatrixIn& panel) {
    const auto values = panel.bottomRows(panel.rows() - 1);
    const bool dense = 100 * (values.array() == 0).count() <= most_zeros_in_hundred * values.size();
    for (const auto& row : values.colwise()) {
      pass_dropped();
      const std::size_t begin = rows.values.size();
      rows.columns.resize(begin + to_size(row.size()));
      rows.values.resize(rows.columns.size());
      std::size_t end = begin;
      for (Index at = 0; at < row.size(); ++at) {
        rows.columns[end] = to_size(at);
        rows.values[end] = row(at);
        end += dense || row(at) != 0 ? 1 : 0;
      }
      rows.columns.resize(std::max(end, begin + 1));
      rows.values.resize(rows.columns.size());
      rows.end_row(record++);
    }
  });
  pass_dropped();
}

Matrix batch_products(const RowBinding& binding, const Batch& batch, const Screening& screening) {
  Matrix products = Matrix::Zero(binding.slots(), binding.slots());
  each_panel(binding, batch, screening,
             [&](const MatrixIn& rows) { square_upper(rows, products, 1); });
  return products;
}

}  // namespace weir
