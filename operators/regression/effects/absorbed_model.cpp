#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <weir/operators/regression/effects/absorbed_model.hpp>
#include <weir/operators/regression/solve/sandwich.hpp>

namespace weir {
namespace {

// As in a fit with a column for each group, one is aliased if less of its centred length is left.
constexpr double absorbed_alias_tolerance = 1e-10;
constexpr double rounding_of_doubles = 8 * std::numeric_limits<double>::epsilon();
// The effects of the ones may miss 1 by the inverse of this in a row that can be estimated.
constexpr double weight_of_ones = 1e6;
constexpr double never_estimable = 1e100;

std::vector<std::uint32_t> slots_to_absorb(const Design& design) {
  std::vector<std::uint32_t> slots = design.model(true);
  slots.insert(slots.begin() + 1, Design::target);
  return slots;
}

Design design_of_slots(const Design& whole, std::span<const std::uint32_t> slots) {
  Design design;
  design.kind = Design::Kind::table;
  design.slots = {{whole.slots[Design::ones].name}, {whole.slots[Design::target].name}};
  design.dense = design.slots.size();
  for (const std::uint32_t slot : slots.subspan(design.dense))
    design.add_numeric(whole.slots[slot].name);
  return design;
}

struct EffectTable {
  KeyIndex places;
  std::vector<Eigen::Vector2d> values;
};

}  // namespace

AbsorbedModel::AbsorbedModel(const RegressionState& state, const FitOptions& options, bool thorough)
    : state_{state},
      slots_{slots_to_absorb(state.design)},
      for_errors_{state.workspace(options)},
      workspace_{for_errors_},
      design_{design_of_slots(state.design, slots_)},
      model_{design_, false, options.ridge} {
  // The sums of clusters, or else the table of effects, are held beside the absorption.
  const std::size_t all = workspace_.free();
  const std::size_t beside = thorough ? all / 2 : (state.spec.robust ? all / 6 : 0);
  for_errors_ = workspace_.part(beside);
  workspace_ = workspace_.part(all - beside);
  absorption_ = state.group_means ? absorb_summed(state, slots_, workspace_)
                                  : absorb_kept(state, slots_, workspace_, thorough);
  if (absorption_->rows == 0)
    throw InputError{fmt::format("no row is left: all {} are alone in a group of an effect",
                                 absorption_->singletons)};

  const BetweenGroups& between = absorption_->between;
  absorption_->within.add(Matrix::Constant(1, 1, between.weight));
  for (Index at = Design::target; at < std::ssize(slots_); ++at) {
    const Design::Slot& whole = state.design.slots[slots_[to_size(at)]];
    if (!std::isfinite(centred_squares(at)))
      throw InputError{"the squares of column " + quote(whole.name) + " overflow; rescale it"};
    const double mean = between.sums(at) / between.weight + (whole.exact_origin ? 0 : whole.shift);
    const double length =
        std::hypot(std::sqrt(centred_squares(at)), mean * std::sqrt(between.weight));
    design_.slots[to_size(at)].noise = absorbed_alias_tolerance * std::sqrt(centred_squares(at)) +
                                       std::max(rounding_of_doubles, whole.rounding) * length;
  }
}

double AbsorbedModel::centred_squares(Index slot) const {
  const BetweenGroups& between = absorption_->between;
  return absorption_->squares_within_one(slot) +
         std::max(0.0, between.squares(slot) - square(between.sums(slot)) / between.weight);
}

// As in fixest, an effect that is nested in a cluster counts for nothing. If all clusters are
// effects, only their names tell that.
double AbsorbedModel::parameters_beside_clusters(double rank) const {
  const ModelSpec& spec = state_.spec;
  const bool by_name = std::ranges::max(spec.clusters) < spec.effects;
  double parameters = rank + 1;
  for (std::size_t effect = 0; effect < spec.effects; ++effect) {
    const auto is_within = [&](std::size_t cluster) {
      const auto is_cluster = [&](const Expression& part) {
        return part.spelled() == spec.groupings[cluster].name;
      };
      return cluster == effect || std::ranges::any_of(spec.groupings[effect].parts, is_cluster) ||
             (!by_name && absorption_->is_nested(effect, cluster));
    };
    if (std::ranges::none_of(spec.clusters, is_within))
      parameters += static_cast<double>(absorption_->groups[effect]) - 1;
  }
  return parameters;
}

Estimate AbsorbedModel::estimate(Fit& fit) const {
  const ModelSpec& spec = state_.spec;
  fit.rows = absorption_->rows;
  fit.singletons = absorption_->singletons;
  fit.iterations = absorption_->iterations;
  // One group of each further effect is taken to be redundant.
  double absorbed = 1;
  for (std::size_t effect = 0; effect < spec.effects; ++effect) {
    fit.effects.push_back({spec.groupings[effect].name, absorption_->groups[effect]});
    absorbed += static_cast<double>(absorption_->groups[effect]) - 1;
  }
  const auto rows = static_cast<double>(fit.rows);
  Estimate estimate = estimate_from_gram(absorption_->within, model_, rows - absorbed);
  if (!spec.robust) return estimate;
  const double freedom =
      spec.clusters.empty()
          ? estimate.residual_freedom
          : rows - parameters_beside_clusters(static_cast<double>(estimate.factor.rank()));
  make_robust(estimate, model_, state_, {absorption_->sweep(), rows, freedom}, for_errors_, fit);
  return estimate;
}

void AbsorbedModel::restore_effects(Fit& fit) const {
  const double total = centred_squares(Design::target);
  fit.within_r2 = std::exchange(fit.r2, total > 0 ? 1 - fit.rss / total : undefined);
  const double noise = design_.slots[Design::target].noise;
  if (!(absorption_->within.at(Design::target, Design::target).value() > square(noise)))
    fit.within_r2 = fit.f = fit.f_p = undefined;
  fit.centred_r2 = true;
  fit.adjusted_r2 =
      fit.degrees_of_freedom > 0
          ? 1 - (1 - fit.r2) * (static_cast<double>(fit.rows) - 1) / fit.degrees_of_freedom
          : undefined;
  fit.slot_condition.resize(slots_.size());
  fit.slot_condition[Design::ones] = weight_of_ones;
  for (std::vector<double>* weights : {&fit.slot_coefficients, &fit.slot_condition}) {
    std::vector<double> whole(state_.design.slots.size());
    for (std::size_t at = 0; at < slots_.size(); ++at) whole[slots_[at]] = (*weights)[at];
    *weights = std::move(whole);
  }
}

Operator AbsorbedModel::effects_operator(const Fit& fit) {
  Matrix combinations(slots_.size(), 2);
  for (Index at = 0; at < combinations.rows(); ++at)
    combinations.row(at) << -fit.slot_coefficients[slots_[to_size(at)]],
        -fit.slot_condition[slots_[to_size(at)]];
  combinations(Design::target, 0) = 1;

  const std::vector<std::uint64_t>& groups = absorption_->groups;
  const std::size_t bytes = std::reduce(groups.begin(), groups.end()) *
                            (KeyIndex::bytes_per_key + sizeof(Eigen::Vector2d));
  if (bytes > for_errors_.free())
    state_.require_workspace(for_errors_, 2 * bytes, "predicting with these effects");
  const auto tables = std::make_shared<std::vector<EffectTable>>(groups.size());
  for (std::size_t effect = 0; effect < groups.size(); ++effect)
    (*tables)[effect].values.reserve(groups[effect]);
  absorption_->each_effect(combinations,
                           [&](std::size_t effect, double key, const Eigen::Vector2d& values) {
                             EffectTable& table = (*tables)[effect];
                             if (table.places.insert(key_bits(key)) == table.values.size())
                               table.values.push_back(values);
                           });

  return [tables](Batch& frame) {
    const std::size_t width = frame.schema->columns.size();
    const std::span cells = frame.own_table();
    for (std::size_t record = 0; record < frame.records(); ++record) {
      const std::span keys = cells.subspan(record * width, width).last(tables->size());
      Eigen::Vector2d sum = Eigen::Vector2d::Zero();
      for (std::size_t effect = 0; effect < keys.size(); ++effect) {
        const EffectTable& table = (*tables)[effect];
        const std::uint32_t place = table.places.find(key_bits(keys[effect]));
        sum +=
            place == KeyIndex::absent ? Eigen::Vector2d{0, never_estimable} : table.values[place];
        if (std::isnan(keys[effect])) sum(0) = undefined;
      }
      keys.front() = sum(0);
      cells[record * width] = sum(1);
    }
  };
}

}  // namespace weir
