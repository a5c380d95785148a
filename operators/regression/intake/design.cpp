#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/regression/intake/design.hpp>

namespace weir {
namespace {

/// The columns of the weights and of the clusters.
std::vector<std::size_t> side_columns(std::span<const Column> columns,
                                      const RegressionOptions& options, const ModelSpec& spec) {
  std::vector<std::size_t> places;
  if (!options.weights.empty()) places.push_back(find_column(columns, options.weights));
  for (const std::string& name : spec.group_columns()) places.push_back(find_column(columns, name));
  return places;
}

std::vector<std::size_t> feature_columns(std::span<const Column> columns, std::size_t target,
                                         std::span<const std::size_t> beside,
                                         const RegressionOptions& options) {
  std::vector<bool> taken(columns.size());
  taken[target] = true;
  std::vector<std::size_t> chosen;
  for (const std::string& name : options.features) {
    chosen.push_back(find_column(columns, name));
    if (taken[chosen.back()])
      throw InputError{fmt::format("the feature {} is named twice, or is the target", quote(name))};
    taken[chosen.back()] = true;
  }
  for (const std::size_t at : beside) taken[at] = true;
  if (options.features.empty()) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (!taken[at]) chosen.push_back(at);
    }
  }
  return chosen;
}

std::size_t target_column(std::span<const Column> columns, std::span<const std::size_t> beside,
                          const RegressionOptions& options) {
  if (!options.target.empty()) return find_column(columns, options.target);
  const std::size_t last = columns.size() - 1;
  if (std::ranges::count(beside, last) > 0) {
    throw InputError{fmt::format("the last column, {}, is not the target; name that with `target`",
                                 quote(columns[last].name))};
  }
  return last;
}

}  // namespace

std::string Design::Feature::multiplier() const {
  const bool has_one = std::ranges::count(parts, TermPart::Coding::number, &TermPart::coding) > 0;
  return has_one ? ModelFrame::name_of_multiplier(name) : "";
}

void Design::define(Kind chosen, std::span<const Column> columns, const RegressionOptions& options,
                    const ModelSpec& spec) {
  const std::vector<std::size_t> beside = side_columns(columns, options, spec);
  const std::size_t target_at = target_column(columns, beside, options);
  if (columns[target_at].categorical) {
    throw InputError{
        fmt::format("the target, column {} ({}), is text; name a numeric one with `target`",
                    target_at + 1, quote(columns[target_at].name))};
  }
  const std::vector<std::size_t> feature_ats = feature_columns(columns, target_at, beside, options);
  kind = chosen;
  slots = {{"(intercept)"}, {columns[target_at].name}};
  dense = slots.size();
  for (const std::size_t at : feature_ats) {
    if (columns[at].categorical) {
      features.push_back(
          {.name = columns[at].name, .categorical = true, .level_order = columns[at].level_order});
    } else {
      add_numeric(columns[at].name);
    }
  }
}

void Design::define(const ModelFrame::Shape& shape, const Formula& formula) {
  kind = Kind::table;
  slots = {{"(intercept)"}, {shape.frame->columns.front().name}};
  dense = slots.size();
  for (std::size_t at = 0; at < formula.terms.size(); ++at) {
    const std::string& name = formula.terms[at].name;
    if (shape.terms[at].empty()) {
      add_numeric(name);
    } else {
      features.push_back({.name = name, .categorical = true, .parts = shape.terms[at]});
    }
  }
}

std::uint32_t Design::add_numeric(const std::string& name) {
  const auto slot = static_cast<std::uint32_t>(dense++);
  slots.push_back({name});
  features.push_back({name, false, slot});
  return slot;
}

std::uint32_t Design::level_slot(std::size_t feature, const std::string& level) {
  const auto known = find_level(features[feature].levels, level);
  return known != features[feature].levels.end() ? known->second : add_level(feature, level);
}

void Design::truncate(std::size_t slot_count) {
  slots.resize(slot_count);
  dense = std::min(dense, slot_count);
  std::erase_if(features, [&](const Feature& feature) { return feature.slot >= slot_count; });
  for (Feature& feature : features)
    std::erase_if(feature.levels, [&](const auto& level) { return level.second >= slot_count; });
}

RowSelection Design::selection(const RegressionOptions& options, const ModelSpec& spec) const {
  if (kind == Kind::empty) return {};
  RowSelection selected{std::span{slots}.subspan(target, dense - target),
                        {},
                        options.weights,
                        spec.group_columns(),
                        numbering};
  selected.computed = spec.frame.has_value();
  for (const std::size_t at : text_features()) {
    selected.texts.push_back(features[at].name);
    selected.multipliers.push_back(features[at].multiplier());
  }
  return selected;
}

std::vector<std::size_t> Design::text_features() const {
  std::vector<std::size_t> places;
  if (dense - 2 < features.size()) {
    for (std::size_t at = 0; at < features.size(); ++at) {
      if (features[at].categorical) places.push_back(at);
    }
  }
  return places;
}

void require_usual_size(const std::string& column, double size) {
  constexpr double largest = 1e120;
  if (size == 0 || (std::abs(size) <= largest && std::abs(size) >= 1 / largest)) return;
  throw InputError{
      fmt::format("column {} is outside 1e-120 to 1e120 in size; rescale it", quote(column))};
}

std::uint32_t Design::add_level(std::size_t feature, const std::string& level) {
  Feature& factor = features[feature];
  if (factor.levels.size() == most_levels) {
    throw InputError{
        fmt::format("the {} {} has more than {} different values. Absorb it after the | of a "
                    "`formula`, or leave it out{}",
                    factor.parts.empty() ? "text column" : "term", quote(factor.name), most_levels,
                    factor.parts.empty() ? " with `features`" : "")};
  }
  slots.push_back(
      {factor.parts.empty() ? factor.name + "=" + level : coefficient_name(factor.parts, level)});
  return factor.levels[level] = static_cast<std::uint32_t>(slots.size() - 1);
}

Design::Translation Design::absorb(const Design& other) {
  if (kind == Kind::empty) *this = other;
  if (kind != other.kind)
    throw InputError{"the states differ in their input: one was read as rows and one otherwise"};
  if (slots[target].name != other.slots[target].name) {
    throw InputError{fmt::format("the states differ in target: {} against {}",
                                 quote(slots[target].name), quote(other.slots[target].name))};
  }
  if (kind == Kind::growing && numbering.offset_from(other.numbering) != 0)
    throw InputError{"one state counts its features from 0 and the other from 1"};
  numbering.include(other.numbering);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t at = 0; at < features.size(); ++at) places[features[at].name] = at;
  if (kind != Kind::growing && features.size() != other.features.size()) {
    throw InputError{fmt::format("the states differ in features: {} against {}", features.size(),
                                 other.features.size())};
  }
  Translation translation{std::vector<std::uint32_t>(other.slots.size()), {}};
  translation.slots[target] = target;
  for (const Feature& feature : other.features) {
    if (kind == Kind::growing && places.try_emplace(feature.name, features.size()).second)
      add_numeric(feature.name);
    const auto place = places.find(feature.name);
    if (place == places.end() || features[place->second].categorical != feature.categorical ||
        !std::ranges::equal(features[place->second].parts, feature.parts, {}, &TermPart::coding,
                            &TermPart::coding)) {
      throw InputError{fmt::format(
          "the states differ in the feature {}, which one lacks or has with another type",
          quote(feature.name))};
    }
    if (!feature.categorical) translation.slots[feature.slot] = features[place->second].slot;
    for (const auto& [level, slot] : feature.levels)
      translation.slots[slot] = level_slot(place->second, level);
  }
  for (std::size_t at = 0; at < other.slots.size(); ++at) {
    Slot& own = slots[translation.slots[at]];
    if (!shifted) own = other.slots[at];
    own.rounding = std::max(own.rounding, other.slots[at].rounding);
    translation.offsets.push_back(exact_sum(other.slots[at].shift, -own.shift));
  }
  shifted |= other.shifted;
  return translation;
}

std::vector<std::uint32_t> Design::model(bool intercept) const {
  std::vector<std::uint32_t> order;
  if (intercept) order.push_back(ones);
  // As in R, without an intercept the first text column keeps all its levels.
  bool has_reference = intercept;
  for (const Feature& feature : features) {
    if (!feature.categorical) order.push_back(feature.slot);
    if (feature.levels.empty()) continue;
    const TermPart alone{.coding = std::exchange(has_reference, true)
                                       ? TermPart::Coding::all_but_first
                                       : TermPart::Coding::all_but_named,
                         .level_order = feature.level_order};
    std::vector<std::string_view> levels;
    std::vector<std::uint32_t> level_slots;
    for (const auto& [level, slot] : feature.levels) {
      levels.emplace_back(level);
      level_slots.push_back(slot);
    }
    const std::span parts = feature.parts.empty() ? std::span{&alone, 1} : std::span{feature.parts};
    for (const std::size_t at : coded_levels(parts, levels)) order.push_back(level_slots[at]);
  }
  if (kind == Kind::growing) {
    std::sort(order.begin() + (intercept ? 1 : 0), order.end(),
              [&](std::uint32_t a, std::uint32_t b) {
                return std::pair{slots[a].name.size(), std::string_view{slots[a].name}} <
                       std::pair{slots[b].name.size(), std::string_view{slots[b].name}};
              });
  }
  return order;
}

void Design::require_references() const {
  for (const Feature& feature : features) {
    for (std::size_t at = 0; at < feature.parts.size(); ++at) {
      for (const std::string& reference : feature.parts[at].references) {
        const auto has_it = [&](const auto& level) {
          return split_level(feature.parts, level.first)[at] == reference;
        };
        if (std::ranges::any_of(feature.levels, has_it)) continue;
        throw InputError{fmt::format("no row has the reference level {} of {}", quote(reference),
                                     quote(feature.parts[at].name))};
      }
    }
  }
}

std::size_t Design::factors() const {
  return static_cast<std::size_t>(std::ranges::count_if(features, &Feature::categorical));
}

std::vector<Column> Design::columns() const {
  std::vector<Column> listed;
  if (kind != Kind::table) return listed;
  for (const Feature& feature : features) {
    if (feature.parts.empty()) listed.push_back({feature.name, feature.categorical});
    for (const TermPart& part : feature.parts) {
      // A factor that was asked for may have been read as text for that alone.
      const bool is_by_type = feature.name.find('(') == std::string::npos;
      if (is_by_type) listed.push_back({part.name, part.is_text});
    }
  }
  listed.push_back({slots[target].name});
  return listed;
}

void Design::save(Snapshot& snapshot) const {
  std::vector<std::string> feature_names;
  std::vector<std::uint8_t> categorical;
  std::vector<std::string> level_names(slots.size() - dense);
  std::vector<std::uint32_t> level_features(level_names.size());
  std::vector<std::string> level_order;
  std::vector<std::uint32_t> order_sizes;
  std::vector<std::string> parts;
  for (const Feature& feature : features) {
    if (feature.categorical) save_parts(feature.parts, parts);
    level_order.insert(level_order.end(), feature.level_order.begin(), feature.level_order.end());
    order_sizes.push_back(static_cast<std::uint32_t>(feature.level_order.size()));
    for (const auto& [level, slot] : feature.levels) {
      level_names[slot - dense] = level;
      level_features[slot - dense] = static_cast<std::uint32_t>(feature_names.size());
    }
    feature_names.push_back(feature.name);
    categorical.push_back(feature.categorical ? 1 : 0);
  }
  std::vector<double> shifts;
  std::vector<std::uint8_t> origins;
  std::vector<double> roundings;
  for (const Slot& slot : slots) {
    roundings.push_back(slot.rounding);
    shifts.push_back(slot.shift);
    origins.push_back(slot.exact_origin ? 1 : 0);
  }
  snapshot.facts["design"] = static_cast<std::uint64_t>(kind);
  snapshot.facts["shifted"] = std::uint64_t{shifted};
  snapshot.facts["target"] = slots.empty() ? std::string{} : slots[target].name;
  snapshot.facts["features"] = std::move(feature_names);
  snapshot.facts["levels"] = std::move(level_names);
  snapshot.own("categorical", std::move(categorical));
  snapshot.own("level features", std::move(level_features));
  snapshot.facts["level order"] = std::move(level_order);
  snapshot.own("level order sizes", std::move(order_sizes));
  snapshot.facts["term parts"] = std::move(parts);
  snapshot.own("roundings", std::move(roundings));
  numbering.save(snapshot);
  snapshot.own("shifts", std::move(shifts));
  snapshot.own("exact origins", std::move(origins));
}

Design Design::load(const Snapshot& snapshot) {
  using Names = std::vector<std::string>;
  Snapshot::expect(snapshot.fact("design") <= static_cast<std::uint64_t>(Kind::entries), "design");
  Design design;
  design.kind = static_cast<Kind>(snapshot.fact("design"));
  if (design.kind == Kind::empty) return design;
  design.shifted = snapshot.fact("shifted") != 0;
  design.slots = {{"(intercept)"}, {snapshot.fact<std::string>("target")}};
  design.dense = design.slots.size();
  const auto& names = snapshot.fact<Names>("features");
  const auto categorical = snapshot.array<std::uint8_t>("categorical", names.size());
  design.numbering = Numbering::load(snapshot);
  std::span<const std::string> order = snapshot.fact<Names>("level order");
  const auto order_sizes = snapshot.array<std::uint32_t>("level order sizes", names.size());
  std::span<const std::string> parts = snapshot.fact<Names>("term parts");
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (categorical[at] != 0) {
      Snapshot::expect(design.kind == Kind::table && order_sizes[at] <= order.size(),
                       "categorical");
      design.features.push_back({.name = names[at],
                                 .categorical = true,
                                 .level_order = {order.begin(), order.begin() + order_sizes[at]},
                                 .parts = load_parts(parts)});
      order = order.subspan(order_sizes[at]);
    } else {
      design.add_numeric(names[at]);
    }
  }
  const auto& levels = snapshot.fact<Names>("levels");
  const auto owners = snapshot.array<std::uint32_t>("level features", levels.size());
  for (std::size_t at = 0; at < levels.size(); ++at) {
    Snapshot::expect(owners[at] < names.size() && categorical[owners[at]] != 0, "level features");
    Snapshot::expect(!design.features[owners[at]].levels.contains(levels[at]), "levels");
    design.add_level(owners[at], levels[at]);
  }
  const auto shifts = snapshot.array("shifts", design.slots.size());
  const auto origins = snapshot.array<std::uint8_t>("exact origins", design.slots.size());
  const auto roundings = snapshot.array("roundings", design.slots.size());
  for (std::size_t at = 0; at < shifts.size(); ++at) {
    design.slots[at].rounding = roundings[at];
    design.slots[at].shift = shifts[at];
    design.slots[at].exact_origin = origins[at] != 0;
  }
  return design;
}

}  // namespace weir
