#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/regression/effects/absorbed_model.hpp>
#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/summary.hpp>
#include <weir/operators/regression/wide/wide_fit.hpp>

namespace weir {
namespace {

// "North" and "north." may be one place or two, as "A" and "a" are two alleles.
void note_like_levels(Fit& fit, const Design& design) {
  for (const Design::Feature& feature : design.features) {
    std::map<std::string, std::string_view> by_letters;
    for (const auto& level : feature.levels) {
      std::string letters = lowercase(composed(level.first));
      while (letters.ends_with('.')) letters.pop_back();
      const auto [twin, fresh] = by_letters.try_emplace(letters, level.first);
      if (fresh) continue;
      add_note(fit, fmt::format("{} and {} count as different levels of {}", quote(twin->second),
                                quote(level.first), quote(feature.name)));
      break;
    }
  }
}

void require_rows(const RegressionState& state) {
  if (state.rows + state.dropped_rows == 0 && !state.wide) throw InputError{"there are no rows"};
  if (state.rows == 0 && !state.wide) {
    const std::string& column = state.first_missing;
    throw InputError{
        fmt::format("no row is usable: all {} have a weight of zero or a missing value{}",
                    state.dropped_rows, column.empty() ? "" : ", as in column " + quote(column))};
  }
  if (state.matrices.lack_rows()) throw InputError{"nearly all of the declared rows have no entry"};
  if (!state.options.add_entries && state.matrices.may_be_parts_of_one()) {
    throw InputError{
        "the inputs could be parts of one matrix, or each have rows of their own; read them with "
        "`combine=add` and a `method` that sketches, or with `combine=stack`"};
  }
  state.design.require_references();
}

void estimate_into(Fit& fit, const RegressionState& state, const FitOptions& options,
                   Operator* effects) {
  if (state.wide) {
    fit_wide(state, options, fit);
    if (!options.tests.empty()) add_note(fit, "a fit of this many columns has no tests");
    return;
  }
  if (state.spec.effects > 0) {
    AbsorbedModel absorbed{state, options, effects != nullptr};
    sum_up(fit, absorbed.estimate(fit), absorbed.model(), state.design, options);
    absorbed.restore_effects(fit);
    if (effects != nullptr) *effects = absorbed.effects_operator(fit);
    return;
  }
  const Model model{state.design, state.spec.intercept, options.ridge};
  if (model.size() == 0) throw InputError{"there is neither a feature nor an intercept"};
  const Workspace workspace = state.workspace(options);
  Estimate estimate = state.bank ? estimate_from_sketches(state, *state.bank, model, fit)
                                 : estimate_exactly(state, model, workspace, fit);
  if (state.options.refine) refine_on_kept_rows(estimate, state, model, workspace, fit);
  sum_up(fit, estimate, model, state.design, options);
}

}  // namespace

double total_squares(const Gram& gram, const Model& model) {
  const DoubleDouble whole = model.product(gram, model.size(), model.size());
  if (!std::isfinite(whole.value()))
    throw InputError{"the squares of the target overflow; rescale it"};
  const DoubleDouble sum = gram.at(Design::target, Design::ones);
  return (model.intercept ? whole - sum * sum / gram.at(Design::ones, Design::ones) : whole)
      .value();
}

void to_reported(Eigen::Ref<Matrix> rows, const Factor& factor, const Model& model) {
  if (!model.intercept) return;
  const Vector shifts = Vector::NullaryExpr(factor.rank(), [&](Index at) {
    return model.design.slots[model.slots[to_size(factor.kept[to_size(at)])]].shift;
  });
  for (auto column : rows.colwise()) column(0) -= shifts.dot(column);
}

Vector unit_variances(const Factor& factor, const Model& model) {
  Matrix inverse = inverse_upper(factor.r);
  to_reported(inverse, factor, model);
  Vector variances = Vector::Zero(factor.rank());
  for (const auto& column : inverse.colwise()) variances += column.cwiseAbs2();
  return variances;
}

void add_note(Fit& fit, std::string_view note) {
  fit.note.append(fit.note.empty() ? "" : "; ").append(note);
}

void require_solve_options(const RegressionState& state, const FitOptions& options) {
  check_options(options);
  for (const std::string& hypothesis : options.tests) parse_expression("test", hypothesis);
  if (!state.is_exact() && (!options.tests.empty() || options.covariance == true))
    throw OptionError{"`test` and `covariance=true` have an effect only with `method=exact`"};
}

Fit solve_fit(const RegressionSketch& sketch, const FitOptions& options, Operator* effects) {
  const RegressionState& state = sketch.state();
  require_solve_options(state, options);
  Fit fit{.method = state.options.method,
          .rows = state.rows,
          .dropped_rows = state.dropped_rows,
          .formula = state.options.formula};
  try {
    if (state.waiting) {
      RegressionSketch whole = RegressionSketch::restore(sketch.snapshot(), state.options.scratch);
      whole.sum_waiting_rows();
      return solve_fit(whole, options, effects);
    }
    require_rows(state);
    fit.target = state.design.slots[Design::target].name;
    estimate_into(fit, state, options, effects);
    note_like_levels(fit, state.design);
  } catch (const InputError& error) {
    if (!options.partial) throw;
    fit.note = std::string{"there are no estimates yet: "} + error.what();
  }
  fit.scratch_bytes = state.scratch ? state.scratch->peak() : 0;
  return fit;
}

Fit least_squares(const RegressionSketch& sketch, const FitOptions& options) {
  return solve_fit(sketch, options, nullptr);
}

}  // namespace weir
