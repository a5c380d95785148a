#include <algorithm>

#include <weir/operators/pca/summed_samples.hpp>
#include <weir/operators/rows/shift_sample.hpp>

namespace weir {
namespace {

// A sparse feature is shifted if its first values are this close together. Of very few rows, only
// a large one is.
constexpr double shifted_spread = 0.01;
constexpr std::size_t few_rows = 4;
constexpr double large_value = 1000;

/// Only a feature that is in every row, far from zero, is shifted. Rows stay sparse that way.
void choose_sparse_shifts(PcaState& state, const KeyedSamples& own) {
  const std::size_t rows = std::min(own.ends.size(), ShiftSample::rows);
  if (rows == 0) return;
  std::map<std::uint64_t, ShiftSample> samples;
  for (const Feature& feature : own.row(0)) samples[feature.key];
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Feature& feature : own.row(row)) {
      if (const auto sample = samples.find(feature.key); sample != samples.end())
        sample->second.add(feature.value);
    }
  }
  for (const auto& [key, sample] : samples) {
    const double size = std::abs(sample.median());
    if (sample.size() == rows && sample.highest() - sample.lowest() < shifted_spread * size &&
        (rows > few_rows || size > large_value))
      state.shifts[key] = sample.median();
  }
}

}  // namespace

void KeyedSamples::assign(RowList& rows, const SampleSteps& steps, const PcaState& state) {
  features.clear();
  ends.clear();
  dropped.clear();
  steps.apply(rows, dropped);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t at = rows.begin_of(row); at < rows.ends[row]; ++at) {
      if (rows.values[at] != 0)
        features.push_back({state.key_of_feature(rows.columns[at]), rows.values[at]});
    }
    ends.push_back(static_cast<std::uint32_t>(features.size()));
  }
}

void sum_samples(PcaState& state, const KeyedSamples& samples, std::uint64_t count) {
  // The rows of a table come shifted.
  const bool is_sparse = state.columns.empty();
  if (is_sparse && state.rows == 0 && state.options.center) choose_sparse_shifts(state, samples);
  const bool shifts = is_sparse && !state.shifts.empty();
  std::vector<Feature> shifted;
  const auto add = [&](SparseRow row) {
    if (!shifts) return state.add(row);
    shifted.assign(row.begin(), row.end());
    add_offsets(shifted, state.shifts, -1);
    state.add(shifted);
  };
  const std::uint64_t usable = count - samples.dropped.size();
  for (std::size_t row = 0; row < samples.ends.size(); ++row) add(samples.row(row));
  // Without shifts, a row of zeros adds to nothing but the count.
  for (std::uint64_t row = samples.ends.size(); shifts && row < usable; ++row) add({});
  state.rows += usable;
  state.dropped_rows += samples.dropped.size();
}

void sum_kept_rows(PcaState& state, std::uint64_t count,
                   const std::function<void(const std::function<void(RowList&)>&)>& each_row) {
  const SampleSteps steps = state.columns.empty() ? state.sample_steps() : SampleSteps{};
  KeyedSamples samples;
  std::uint64_t listed = 0;
  each_row([&](RowList& rows) {
    const std::size_t own = rows.rows();
    Snapshot::expect((listed += own) <= count, "samples");
    samples.assign(rows, steps, state);
    sum_samples(state, samples, own);
  });
  if (!state.shifts.empty()) require_few_empty_rows(count - listed, listed);
  sum_samples(state, {}, count - listed);
}

std::unique_ptr<PcaState> summed_copy(const PcaState& state, std::size_t bytes,
                                      const Snapshot* saved_sketch) {
  const SampleStore& kept = state.kept.value();
  auto copy = std::make_unique<PcaState>(state.options);
  copy->name_columns(state.columns);
  copy->feature_names = state.feature_names;
  copy->totalled_columns = state.totalled_columns;
  copy->numbering = state.numbering;
  copy->shifts = state.shifts;
  copy->roundings = state.roundings;
  copy->entries = state.entries;
  copy->dropped_rows = state.earlier_dropped_rows;
  copy->begin_sums(saved_sketch);
  sum_kept_rows(*copy, kept.numbers().rows(), [&](const std::function<void(RowList&)>& visit) {
    kept.each_whole_row(Workspace{bytes, state.scratch}, visit);
  });
  return copy;
}

void give_up_rows(PcaState& state, std::size_t bytes, const Snapshot* saved_sketch) {
  const SampleStore& kept = state.kept.value();
  if (!state.need_for_rows().empty()) kept.throw_full(state.need_for_rows());
  if (kept.numbers().has_open_split_input()) kept.throw_full("a matrix in no order");
  const std::unique_ptr<PcaState> summed = summed_copy(state, bytes, saved_sketch);
  state.scratch_failure = kept.entries().scratch_failure();
  state.stage = std::move(summed->stage);
  state.shifts = std::move(summed->shifts);
  state.rows = summed->rows;
  state.dropped_rows = summed->dropped_rows;
  state.keeps_rows = false;
  state.kept.reset();
  Workspace::tidy_after(state.plan.state);
}

}  // namespace weir
