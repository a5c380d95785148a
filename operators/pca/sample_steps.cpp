#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/pca/sample_steps.hpp>

namespace weir {
namespace {

constexpr std::uint64_t most_listed_places = 1U << 18U;

/// Counts repeat, so most logarithms are those of the value before.
void take_logarithms(std::uint64_t id, std::span<double> values) {
  double last = 0;
  double logarithm = 0;
  for (double& value : values) {
    if (value != last) {
      require_logarithm(id, last = value);
      logarithm = std::log1p(value);
    }
    value = logarithm;
  }
}

}  // namespace

Selection::Selection(std::vector<std::uint64_t> ids) : ids_{std::move(ids)} {
  std::ranges::sort(ids_);
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  if (ids_.empty() || ids_.back() - ids_.front() > most_listed_places) {
    for (const std::uint64_t id : ids_) index_.insert(id);
    return;
  }
  // The last place stands for all ids outside.
  places_.assign(ids_.back() - ids_.front() + 2, KeyIndex::absent);
  for (std::uint32_t at = 0; at < ids_.size(); ++at) places_[ids_[at] - ids_.front()] = at;
}

double SampleSteps::total_of(const RowList& rows, std::size_t row) const {
  const std::size_t begin = rows.begin_of(row);
  const std::span values = std::span{rows.values}.subspan(begin, rows.ends[row] - begin);
  if (features.takes_all() || preprocessing.totals_all_columns())
    return as_vector(values).lpNorm<1>();
  double total = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (features.place_of(rows.columns[begin + at]) != KeyIndex::absent)
      total += std::abs(values[at]);
  }
  return total;
}

void SampleSteps::apply(RowList& rows, Buffer<std::uint64_t>& dropped,
                        std::optional<double> whole_total) const {
  const Selection& selection = kept.takes_all() ? features : kept;
  std::uint64_t* const columns = rows.columns.data();
  double* const values = rows.values.data();
  // What is left moves to the front.
  std::size_t count = 0;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> left;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const std::uint64_t id = rows.ids[row];
    const double total = whole_total ? *whole_total : total_of(rows, row);
    if (std::isinf(total)) throw RecordError{id, "a value, or the total of the row, is infinite"};
    if (std::isnan(total)) {
      dropped.push_back(id);
      continue;
    }
    const double factor = preprocessing.normalize && total != 0 ? normalized_total / total : 1;
    const std::size_t first = count;
    const std::size_t begin = rows.begin_of(row);
    const std::size_t end = rows.ends[row];
    if (selection.takes_all() && begin == count) {
      as_vector(std::span{values + begin, values + end}) *= factor;
      count = end;
    } else {
      const bool renumbers = !kept.takes_all();
      for (std::size_t at = begin; at < end; ++at) {
        const std::uint32_t place = selection.takes_all() ? 0 : selection.place_of(columns[at]);
        columns[count] = renumbers ? place : columns[at];
        values[count] = factor * values[at];
        count += place != KeyIndex::absent ? 1 : 0;
      }
    }
    if (preprocessing.log1p) take_logarithms(id, {values + first, values + count});
    if (count > first) left.emplace_back(id, count);
  }
  rows.ids.resize(left.size());
  rows.ends.resize(left.size());
  for (std::size_t row = 0; row < left.size(); ++row)
    std::tie(rows.ids[row], rows.ends[row]) = left[row];
  rows.columns.resize(count);
  rows.values.resize(count);
}

RowList numbered_rows(const Batch& batch, const FeatureBinding& features) {
  RowList rows;
  std::vector<Entry> renumbered;
  for (std::size_t record = 0; record < batch.records(); ++record) {
    std::span<const Entry> row = batch.sparse_row(record);
    if (!features.keeps_ids()) {
      renumbered.assign(row.begin(), row.end());
      for (Entry& entry : renumbered) entry.column = features.id_of(entry.column);
      row = renumbered;
    }
    rows.add_row(record, row);
  }
  return rows;
}

}  // namespace weir
