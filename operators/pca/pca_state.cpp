#include <algorithm>

#include <fmt/format.h>

#include <weir/operators/pca/pca_state.hpp>

namespace weir {

std::uint64_t PcaState::key_of(const std::string& column) const {
  std::uint64_t hash = column.size();
  for (const char letter : column) hash = mix(hash + static_cast<unsigned char>(letter));
  return keys.key(hash);
}

std::size_t PcaState::features_ahead(std::size_t seen) const {
  const bool takes_all = columns.empty() && options.features.empty();
  return std::max({columns.size(), takes_all ? numbering.width : 0, seen});
}

void PcaState::throw_inexact(std::size_t features) const {
  // A triangle of doubles, in the share of the state that a covariance has.
  constexpr double bytes_per_cell = 7;
  const double bytes = bytes_per_cell * square(static_cast<double>(features) + 2);
  throw BudgetError{
      fmt::format("{} needs the exact covariance of {} or more features; use `memory={}`",
                  options.scale ? "`scale=true`" : "`method=exact`", features,
                  format_bytes(plan.budget_for(&MemoryPlan::state, bytes)))};
}

void PcaState::require_room(std::span<const std::uint64_t> feature_keys, std::size_t items) const {
  const KeyIndex* const known = stage->exact_features();
  if (!must_stay_exact() || known == nullptr) return;
  const bool holds_rows = stage->kind() == Stage::Kind::rows;
  const auto fits = [&](std::size_t features) {
    if (holds_rows && rows_fit(plan, stage->items() + items, features)) return true;
    return (holds_rows ? features_ahead(features) : features) <= most_covariance_features(plan);
  };
  if (fits(known->size() + feature_keys.size())) return;
  KeyIndex fresh;
  for (const std::uint64_t key : feature_keys) {
    if (known->find(key) == KeyIndex::absent) fresh.insert(key);
  }
  if (!fits(known->size() + fresh.size()))
    throw_inexact(features_ahead(known->size() + fresh.size()));
}

void PcaState::advance(const Snapshot* saved_sketch) {
  const std::size_t features = features_ahead(stage->features());
  const bool covariance_fits =
      stage->kind() == Stage::Kind::rows && features <= most_covariance_features(plan);
  if (!covariance_fits && must_stay_exact()) throw_inexact(features);
  Snapshot saved;
  stage->save(saved);
  const std::unique_ptr<Stage> earlier = std::exchange(
      stage, covariance_fits ? hold_covariance(options) : hold_sketch(options, saved_sketch));
  merge_stage(saved, {}, 0);
}

void PcaState::add(SparseRow row) {
  while (!stage->add(row)) advance();
}

void PcaState::merge_stage(const Snapshot& other, const std::map<std::uint64_t, double>& offsets,
                           double count) {
  if (other.arrays.contains("row ends")) {
    replay_rows(other, [&](std::vector<Feature>& row) {
      add_offsets(row, offsets, 1);
      add(row);
    });
    return;
  }
  std::vector<Feature> listed;
  add_offsets(listed, offsets, 1);
  while (other.arrays.contains("sketch") && stage->kind() != Stage::Kind::sketch) advance(&other);
  while (!stage->merge(other, listed, count)) advance();
}

void add_offsets(std::vector<Feature>& row, const std::map<std::uint64_t, double>& offsets,
                 double sign) {
  if (offsets.empty()) return;
  std::ranges::sort(row, {}, &Feature::key);
  const std::size_t size = row.size();
  std::size_t at = 0;
  for (const auto& [key, offset] : offsets) {
    while (at < size && row[at].key < key) ++at;
    if (at < size && row[at].key == key) {
      row[at].value += sign * offset;
    } else if (offset != 0) {
      row.push_back({key, sign * offset});
    }
  }
}

}  // namespace weir
