#include <algorithm>
#include <limits>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/pca/pca_state.hpp>

namespace weir {

PcaState::PcaState(PcaOptions chosen)
    : options{std::move(chosen)}, plan{options.memory}, keys{options.seed} {
  if (options.method != EigenMethod::sketch) scratch = Scratch::open(options.scratch);
}

std::uint64_t PcaState::key_of(Keys keys, const std::string& column) {
  std::uint64_t hash = column.size();
  for (const char letter : column) hash = mix(hash + static_cast<unsigned char>(letter));
  return keys.key(hash);
}

std::string PcaState::need_for_rows() const {
  if (options.variable > 0) return "`variable`";
  if (options.clip) return "`clip`";
  return options.keep_rows ? "`scores`" : "";
}

void PcaState::name_columns(std::vector<std::string> names) {
  columns = std::move(names);
  column_keys.resize(columns.size());
  std::ranges::transform(columns, column_keys.begin(),
                         [&](const std::string& name) { return key_of(keys, name); });
}

IdRange PcaState::feature_ids() const {
  if (!columns.empty()) return {0, columns.size()};
  if (numbering.width > 0) return {numbering.first_id, numbering.width};
  const std::uint64_t count = numbering.largest_id - numbering.first_id + 1;
  return {numbering.first_id, entries > 0 && count == 0 ? numbering.largest_id : count};
}

SampleSteps PcaState::sample_steps() const {
  std::unordered_map<std::string_view, std::uint64_t> by_name;
  if (!options.features.empty()) {
    for (const std::string& name : feature_names)
      by_name.emplace(name, numbering.first_id + by_name.size());
  }
  std::vector<std::uint64_t> ids;
  ids.reserve(options.features.size());
  for (const std::string& name : options.features) {
    const bool is_id = position_in_name(name) || name.find_first_not_of("0123456789") == name.npos;
    if (!by_name.empty() && !by_name.contains(name) && !is_id)
      throw InputError{"there is no feature " + quote(name)};
    ids.push_back(by_name.contains(name) ? by_name.at(name) : numbering.id_of(name));
  }
  return {options.preprocessing, Selection{std::move(ids)}};
}

Resolution PcaState::resolution() const {
  const auto look_up = [this](const Shifts& values, double otherwise) {
    return [this, &values, otherwise](std::uint64_t id) {
      const auto found = values.find(key_of_feature(id));
      return found == values.end() ? otherwise : found->second;
    };
  };
  return {look_up(shifts, 0), look_up(roundings, std::numeric_limits<double>::epsilon())};
}

Preprocessing PcaState::table_steps() const {
  Preprocessing steps = options.preprocessing;
  steps.totals_of_features |= steps.normalize && options.features.empty();
  return steps;
}

void PcaState::include_totalled_columns(std::size_t count) {
  require_same_totals(totalled_columns, count);
  totalled_columns = std::max(totalled_columns, count);
}

void PcaState::keep_rows() {
  kept.emplace(store_bytes(plan), scratch);
  keeps_rows = true;
}

std::size_t PcaState::features_ahead() const {
  if (!columns.empty()) return columns.size();
  return options.features.empty() ? numbering.width : options.features.size();
}

bool PcaState::covariance_fits() const {
  return features_ahead() <= most_covariance_features(plan);
}

void PcaState::begin_sums(const Snapshot* saved_sketch) {
  const bool exact = options.method != EigenMethod::sketch && covariance_fits();
  if (!exact && must_stay_exact()) throw_inexact(features_ahead());
  stage = exact && saved_sketch == nullptr ? hold_covariance(options)
                                           : hold_sketch(options, saved_sketch);
}

void PcaState::throw_inexact(std::size_t features) const {
  // A triangle of doubles, in the share of the state that a covariance has.
  constexpr double bytes_per_cell = 7;
  const double bytes = bytes_per_cell * square(static_cast<double>(features) + 2);
  throw BudgetError{
      fmt::format("{} needs the exact covariance of {} or more features, or all rows kept; use "
                  "`memory={}` or `scratch`",
                  options.scale ? "`scale=true`" : "`method=exact`", features,
                  format_bytes(plan.budget_for(&MemoryPlan::state, bytes)))};
}

void PcaState::require_room(std::span<const std::uint64_t> feature_keys) const {
  const KeyIndex* const known = stage->exact_features();
  const std::size_t most = most_covariance_features(plan);
  if (!must_stay_exact() || known == nullptr || known->size() + feature_keys.size() <= most) return;
  KeyIndex fresh;
  for (const std::uint64_t key : feature_keys) {
    if (known->find(key) == KeyIndex::absent) fresh.insert(key);
  }
  if (known->size() + fresh.size() > most) throw_inexact(known->size() + fresh.size());
}

void PcaState::advance(const Snapshot* saved_sketch) {
  if (must_stay_exact()) throw_inexact(stage->features() + 1);
  Snapshot saved;
  stage->save(saved);
  const std::unique_ptr<Stage> earlier = std::exchange(stage, hold_sketch(options, saved_sketch));
  merge_stage(saved, {}, 0);
}

void PcaState::add(SparseRow row) {
  while (!stage->add(row)) advance();
}

void PcaState::merge_stage(const Snapshot& other, const Shifts& offsets, double count) {
  std::vector<Feature> listed;
  add_offsets(listed, offsets, 1);
  while (other.arrays.contains("sketch") && stage->kind() != Stage::Kind::sketch) advance(&other);
  while (!stage->merge(other, listed, count)) advance();
}

void add_offsets(std::vector<Feature>& row, const Shifts& offsets, double sign) {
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

std::size_t numeric_columns(const Schema& schema) {
  return to_size(std::ranges::count(schema.columns, false, &Column::categorical));
}

void require_same_totals(std::size_t earlier, std::size_t count) {
  if (earlier == 0 || count == 0 || earlier == count) return;
  throw InputError{fmt::format(
      "it has {} numeric columns, where earlier rows were normalised over {}; give the same "
      "columns, or fit with `normalize_over=features`",
      count, earlier)};
}

void require_two_rows(std::uint64_t rows) {
  if (rows < 2)
    throw InputError{fmt::format("a covariance needs two usable rows, and there are {}", rows)};
}

}  // namespace weir
