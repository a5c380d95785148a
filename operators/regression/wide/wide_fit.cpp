#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <weir/operators/linalg/conjugate_gradients.hpp>
#include <weir/operators/linalg/lanczos.hpp>
#include <weir/operators/regression/wide/wide_design.hpp>
#include <weir/operators/regression/wide/wide_fit.hpp>
#include <weir/operators/rows/linear_scores.hpp>

namespace weir {
namespace {

// The error of the fitted values, relative to the length of the target.
constexpr double wide_tolerance = 1e-9;
// The recurrences drift from the true residual, which may miss the goal by this much in squares.
constexpr double drift_allowed = 100;
constexpr double coarsest_wide_tolerance = 1e-6;
constexpr std::size_t rows_per_scaled_column = 10;
constexpr std::size_t most_wide_restarts = 4;
constexpr std::size_t most_wide_iterations = 20000;
// A random vector that the solve misses by more has a part that the rows do not determine.
constexpr double most_probe_error = 1e-4;

/// Minimises |y - Xβ|² + ridge |β|² by conjugate gradients, with the diagonal as preconditioner.
class RidgeSolver {
 public:
  RidgeSolver(const WideDesign& design, const WideRows::Columns& columns, double ridge,
              const Workspace& workspace)
      : design_{design}, ridge_{ridge}, workspace_{workspace} {
    inverse_ = (design.squares.array() > 0).select((design.squares.array() + ridge).inverse(), 0);
    for (const std::uint64_t column : {columns.target, columns.weight}) {
      if (design.place_of(column) >= 0) inverse_(design.place_of(column)) = 0;
    }
    if (ridge > 0 && design.rows < to_size((inverse_.array() > 0).count())) scale_outliers_only();
  }

  [[nodiscard]] bool is_free(Index place) const { return inverse_(place) > 0; }

  /// Changes the free coefficients of v so as to minimise the loss of A v. Returns that loss
  /// without the penalty.
  double minimise(Vector& v) {
    Vector residual(v.size());
    double first_loss = 0;
    double last_miss = std::numeric_limits<double>::infinity();
    for (std::size_t restart = 0; restart <= most_wide_restarts; ++restart) {
      const double loss = design_.multiply_carefully(v, residual);
      residual = -residual - ridge_ * v;
      if (restart == 0) first_loss = loss;
      const double goal = square(wide_tolerance) * first_loss;
      const double miss =
          (inverse_.array() > 0)
              .select(residual.array().square() / (design_.squares.array() + ridge_), 0)
              .sum();
      if (miss <= (restart == 0 ? 0 : drift_allowed * goal)) return loss;
      // Large means leave a floor of rounding, which further steps do not lower.
      if (drift_allowed * miss > last_miss && miss <= square(coarsest_wide_tolerance) * first_loss)
        return loss;
      last_miss = miss;
      iterate(v, residual, goal);
    }
    throw_stalled();
  }

  /// Whether no combination of the free columns vanishes. If none does, a random start is brought
  /// back to zero.
  bool has_one_solution() {
    const Vector scales = inverse_.cwiseSqrt();
    Vector probe = random_vector(scales.size(), Random{0}).array().sign() * scales.array();
    minimise(probe);
    return (probe.array().abs() <= most_probe_error * scales.array()).all();
  }

  std::size_t iterations = 0;

 private:
  /// With more columns than rows, most eigenvalues are the ridge itself. Scaling would spread them
  /// out, so it is kept to the few longest columns.
  void scale_outliers_only() {
    std::vector<double> squares{design_.squares.begin(), design_.squares.end()};
    const auto usual = squares.begin() + to_index(design_.rows / rows_per_scaled_column);
    std::ranges::nth_element(squares, usual, std::greater{});
    inverse_ = (inverse_ * (*usual + ridge_)).cwiseMin(1) / ridge_;
  }

  [[nodiscard]] double length_of(const Vector& residual) const {
    return (residual.array().square() * inverse_.array()).sum();
  }

  [[noreturn]] void throw_stalled() const {
    throw InputError{fmt::format(
        "the solve has not converged in {} iterations, as the columns are nearly dependent; {}",
        iterations, ridge_ > 0 ? "raise `ridge`" : "use `ridge`")};
  }

  void iterate(Vector& v, Vector& residual, double goal) {
    ConjugateGradients steps;
    Vector direction = Vector::Zero(v.size());
    Vector product(v.size());
    while (true) {
      direction = inverse_.cwiseProduct(residual) + steps.turn(length_of(residual)) * direction;
      if (steps.left_to_gain() <= goal || steps.residual_squares() <= goal * rounding_of_goal)
        return;
      if (++iterations > most_wide_iterations) throw_stalled();
      workspace_.check_in();
      design_.multiply(direction, product);
      product += ridge_ * direction;
      const double curvature = direction.dot(product);
      if (!(curvature > 0)) return;
      const double length = steps.step(curvature);
      v += length * direction;
      residual -= length * product;
    }
  }

  // A residual that is this far below the goal is all rounding.
  static constexpr double rounding_of_goal = 1e-11;

  const WideDesign& design_;
  double ridge_;
  const Workspace& workspace_;
  Vector inverse_;  // Zero for a column that gets no coefficient.
};

/// All that are declared, or else those that some row has, by rising id.
std::vector<std::uint64_t> feature_columns_of(const WideDesign& design,
                                              const WideRows::Columns& columns) {
  std::vector<std::uint64_t> listed(columns.width);
  std::iota(listed.begin(), listed.end(), columns.first);
  if (columns.labelled()) {
    for (std::size_t place = 0; place < design.columns().size(); ++place) {
      if (design.is_listed[place]) listed.push_back(design.columns()[place]);
    }
    std::ranges::sort(listed);
  }
  std::erase(listed, columns.target);
  std::erase(listed, columns.weight);
  return listed;
}

}  // namespace

void fit_wide(const RegressionState& state, const FitOptions& options, Fit& fit) {
  const WideRows::Columns& columns = state.wide.value().columns;
  const Workspace workspace = state.workspace(options);
  const WideDesign design{state, workspace};
  RidgeSolver solver{design, columns, options.ridge, workspace};
  if (options.ridge == 0 && !solver.has_one_solution()) {
    throw InputError{
        "the rows do not determine the coefficients, and there are too many columns to tell which "
        "are aliased; use `ridge`"};
  }
  // The residual is A v, where v is 1 at the target and -β at the features.
  Vector v = Vector::Zero(design.means.size());
  const Index target = design.place_of(columns.target);
  if (target >= 0) v(target) = 1;
  fit.rss = solver.minimise(v);
  fit.iterations = solver.iterations;
  fit.rows = design.rows;
  fit.dropped_rows += design.dropped_rows;
  fit.vcov = "none";
  fit.centred_r2 = state.spec.intercept;
  fit.estimates_unseen = options.ridge > 0;
  if (target >= 0 && design.squares(target) > 0) fit.r2 = 1 - fit.rss / design.squares(target);

  fit.feature_ids = feature_columns_of(design, columns);
  fit.coefficients.reserve(fit.feature_ids.size() + 1);
  if (state.spec.intercept) fit.coefficients.push_back({"(intercept)", design.means.dot(v)});
  for (std::uint64_t& column : fit.feature_ids) {
    const Index place = design.place_of(column);
    Coefficient& row = fit.coefficients.emplace_back(Coefficient{columns.name_of(column)});
    if (options.ridge > 0) row.estimate = 0;
    if (place >= 0 && solver.is_free(place)) row.estimate = -v(place);
    column = columns.id_of(column);
  }
  fit.rank = to_size(std::ranges::count_if(
      fit.coefficients, [](const Coefficient& row) { return !std::isnan(row.estimate); }));
}

Operator wide_predictor(const RegressionState& state, const Fit& fit,
                        std::function<void()> not_estimable) {
  struct Weights {
    KeyIndex places;
    std::vector<double> values;
  };
  const WideRows::Columns columns = state.wide.value().columns;
  const auto weights = std::make_shared<Weights>();
  const std::size_t first = fit.coefficients.size() - fit.feature_ids.size();
  for (std::size_t at = 0; at < fit.feature_ids.size(); ++at) {
    weights->places.insert(fit.feature_ids[at]);
    weights->values.push_back(fit.coefficients[first + at].estimate);
  }
  const double constant = first > 0 ? fit.coefficients.front().estimate : 0;
  const double of_others = fit.estimates_unseen || !columns.labelled() ? 0 : undefined;
  const Numbering numbering =
      columns.labelled()
          ? state.design.numbering
          : Numbering{.first_id = columns.first, .known = true, .width = columns.width};
  return [=, table = ScoreTable{{"fitted"}},
          not_estimable = std::move(not_estimable)](Batch& batch) {
    const Schema& schema = *batch.schema;
    if (schema.layout != Layout::sparse_rows) throw InputError{"this fit needs sparse rows"};
    const std::size_t features = weights->values.size();
    if (!columns.labelled() && schema.width > 0 &&
        (schema.width < features || schema.width > columns.width))
      throw InputError{
          fmt::format("it has {} columns where the fit had {}", schema.width, features)};
    const std::uint64_t offset = numbering.offset_from(Numbering::of(schema));
    double fitted = 0;
    table.replace_rows(batch, [&](std::size_t record) {
      fitted = constant;
      for (const Entry& entry : batch.sparse_row(record)) {
        const std::uint32_t place = weights->places.find(entry.column + offset);
        if (entry.value != 0)
          fitted += entry.value * (place == KeyIndex::absent ? of_others : weights->values[place]);
      }
      if (std::isnan(fitted) && not_estimable) not_estimable();
      return &fitted;
    });
  };
}

}  // namespace weir
