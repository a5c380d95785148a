#include <algorithm>
#include <limits>

#include <weir/engine/columns.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/linalg/lanczos.hpp>
#include <weir/operators/regression/solve/factor.hpp>

namespace weir {
namespace {

constexpr std::size_t columns_per_copy_task = 128;
// Steps of the power method for the condition number, which are cheap only for few columns.
constexpr Index most_cheap_columns = 256;
constexpr int cheap_power_steps = 200;
constexpr int dear_power_steps = 8;

// A column is aliased if earlier ones leave less than this share of its centred length.
constexpr double alias_tolerance = 1e-10;
constexpr double rounding_of_input = 8 * std::numeric_limits<double>::epsilon();

constexpr double rounding_of_sums = 1e-26;
constexpr double vanishing_squares = 1e-240;
// Below this, a sum may be what fading has left.
constexpr double least_trusted_sum = 1e-305;
// Normal equations in double precision serve columns that are no worse than this.
constexpr double least_plain_eigenvalue = 1e-6;
// A column that keeps more of its length is not aliased by the rounding of others.
constexpr double clearly_independent = 0.1;

/// The squared length below which what is left of a column is no more than its own rounding.
double negligible(const Gram& gram, const Model& model, Index column) {
  const std::uint32_t slot = model.slots[to_size(column)];
  const Design::Slot& described = model.design.slots[slot];
  const DoubleDouble whole = model.product(gram, column, column);
  if (!std::isfinite(whole.value()))
    throw InputError{"the squares of column " + quote(described.name) + " overflow; rescale it"};
  if (slot == Design::ones) return 0;
  // Values that come after the first rows are seen only here. Their mean size is Σx² / |Σx|.
  const double sums = std::max(std::abs(gram.at(slot, Design::ones).high),
                               std::abs(gram.at(slot, Design::target).high));
  if (whole.high < vanishing_squares && sums > least_trusted_sum)
    require_usual_size(described.name, std::max(whole.high / sums, least_trusted_sum));
  const DoubleDouble explained =
      model.intercept ? gram.at(slot, 0) * gram.at(slot, 0) / gram.at(0, 0) : 0;
  const double shift = described.exact_origin ? 0 : described.shift;
  return std::max({square(alias_tolerance) * (whole - explained).value(),
                   rounding_of_sums * whole.high, square(described.noise),
                   square(rounding_of_input) * gram.offset_at(slot, slot, shift, shift).value()});
}

using FactorRows = std::vector<std::vector<DoubleDouble>>;

/// If column i is Σ cⱼ xⱼ but for the coarse rounding uⱼ of its terms, as in single precision, what
/// is left of it is no longer than Σ |cⱼ| uⱼ ‖xⱼ‖. Returns the square of that.
double rounding_of_relation(const Gram& gram, const Model& model, const FactorRows& rows,
                            std::span<const Index> kept, std::size_t i) {
  const auto noise_of = [&](std::size_t column) {
    const std::uint32_t slot = model.slots[column];
    const Design::Slot& described = model.design.slots[slot];
    return described.noise +
           described.rounding *
               std::sqrt(std::max(
                   0.0, gram.offset_at(slot, slot, described.shift, described.shift).value()));
  };
  double noise = noise_of(i);
  std::vector<double> weights(kept.size());
  for (std::size_t at = kept.size(); at-- > 0;) {
    const auto own = to_size(kept[at]);
    double rest = rows[own][i - own].value();
    for (std::size_t later = at + 1; later < kept.size(); ++later)
      rest -= rows[own][to_size(kept[later]) - own].value() * weights[later];
    weights[at] = rest / rows[own][0].value();
    noise += std::abs(weights[at]) * noise_of(own);
  }
  return square(noise);
}

// A new row may miss the relation of an aliased column by this many times what the fitted rows
// could.
constexpr double estimable_margin = 1e4;
constexpr double coarse_margin = 100;
// For a column of zeros, where any other value breaks the relation.
constexpr double least_deviation = 1e-100;

/// Σ c_j (e_j - (RᵀR)⁻¹ Xᵀx_j) over the aliased columns j. With random c_j a row that breaks
/// several relations still shows, and prediction needs one more sum instead of one for each.
Vector null_direction(const Factor& factor, const Model& model, const Gram& gram) {
  const double rows = gram.at(Design::ones, Design::ones).value();
  Vector aliased = Vector::Zero(model.size());
  Vector products = Vector::Zero(model.size());
  for (Index column = 0; column < model.size(); ++column) {
    if (std::ranges::binary_search(factor.kept, column)) continue;
    const double coarse =
        factor.coarse_floors.contains(column) ? factor.coarse_floors.at(column) : 0;
    const double deviation =
        std::max(estimable_margin * std::sqrt(negligible(gram, model, column) / rows),
                 coarse_margin * std::sqrt(coarse / rows));
    aliased(column) =
        (1 + Random{0}.uniform(to_size(column))) / std::max(least_deviation, deviation);
    for (const Index kept : factor.kept)
      products(kept) += aliased(column) * model.product(gram, kept, column).value();
  }
  return aliased - factor.solve(products);
}

/// The largest eigenvalue of a positive operator, from below.
template <typename Apply>
double power_iteration(Index size, int steps, const Apply& apply) {
  Vector x = random_vector(size, Random{0});
  double value = 0;
  for (int step = 0; step < steps; ++step) {
    x.normalize();
    apply(x);
    value = x.norm();
  }
  return value;
}

}  // namespace

std::optional<Factor> Factor::if_well_conditioned(const Gram& gram, const Model& model,
                                                  double least_eigenvalue) {
  Factor factor;
  std::vector<double> floors;
  for (Index column = 0; column < model.size(); ++column) {
    const double floor = std::max(negligible(gram, model, column),
                                  rounding_of_relation(gram, model, {}, {}, to_size(column)));
    if (model.product(gram, column, column).high + model.penalty(column) == 0) continue;
    factor.kept.push_back(column);
    floors.push_back(floor);
  }
  const Index rank = factor.rank();
  factor.r = large_matrix(rank, rank);
  const std::size_t tasks = to_size(rank) / columns_per_copy_task + 1;
  parallel_for(tasks, [&](std::size_t task) {
    for (auto j = to_index(task); j < rank; j += to_index(tasks)) {
      factor.r.col(j).setZero();
      for (Index i = 0; i <= j; ++i)
        factor.r(i, j) =
            model.product(gram, factor.kept[to_size(i)], factor.kept[to_size(j)]).value();
      factor.r(j, j) += model.penalty(factor.kept[to_size(j)]);
    }
  });
  const Vector lengths = factor.r.diagonal().cwiseSqrt();
  if (!cholesky_upper(factor.r)) return std::nullopt;
  for (Index at = 0; at < rank; ++at) {
    if (!(square(factor.r(at, at)) > floors[to_size(at)])) return std::nullopt;
  }
  const double inverse_norm = power_iteration(rank, 4, [&](Vector& x) {
    x.array() *= lengths.array();
    solve_upper(factor.r, x, true);
    solve_upper(factor.r, x);
    x.array() *= lengths.array();
  });
  if (!(inverse_norm * least_eigenvalue < 1)) return std::nullopt;
  return factor;
}

Factor Factor::of(const Gram& gram, const Model& model) {
  if (auto factor = if_well_conditioned(gram, model, least_plain_eigenvalue))
    return *std::move(factor);
  // Cholesky by rows of R, each stored from its diagonal on.
  const auto size = to_size(model.size());
  FactorRows rows(size);
  const bool coarse = std::ranges::any_of(model.design.slots, [](const Design::Slot& slot) {
    return slot.rounding > 0 || slot.noise > 0;
  });
  Factor factor;
  for (std::size_t i = 0; i < size; ++i) {
    std::vector<DoubleDouble> row(size - i);
    const std::size_t tasks =
        std::clamp<std::size_t>(row.size() * factor.kept.size() >> 15U, 1, row.size() / 64 + 1);
    parallel_for(tasks, [&](std::size_t task) {
      const Share part{row.size(), task, tasks};
      for (std::size_t j = part.begin; j < part.end; ++j)
        row[j] = model.product(gram, to_index(i), to_index(i + j));
      for (const Index earlier : factor.kept) {
        const DoubleDouble* const above = rows[to_size(earlier)].data() + (i - to_size(earlier));
        axpy(part.size(), -above[0], above + part.begin, row.data() + part.begin);
      }
    });
    row[0] += model.penalty(to_index(i));
    if (!(row[0].value() > negligible(gram, model, to_index(i)))) continue;
    if (coarse) {
      const bool suspect =
          row[0].value() <
          square(clearly_independent) * model.product(gram, to_index(i), to_index(i)).value();
      const double floor = rounding_of_relation(
          gram, model, rows, suspect ? std::span{factor.kept} : std::span<Index>{}, i);
      if (row[0].value() <= floor && model.ridge == 0) {
        factor.coarse_floors[to_index(i)] = floor;
        continue;
      }
    }
    const DoubleDouble pivot = sqrt(row[0]);
    for (DoubleDouble& cell : row) cell = cell / pivot;
    rows[i] = std::move(row);
    factor.kept.push_back(to_index(i));
  }
  factor.r = Matrix::NullaryExpr(factor.rank(), factor.rank(), [&](Index i, Index j) {
    const Index first = factor.kept[to_size(i)];
    return i > j ? 0 : rows[to_size(first)][to_size(factor.kept[to_size(j)] - first)].value();
  });
  return factor;
}

Vector Factor::solve(const Vector& x) const {
  Vector part = x(kept);
  solve_upper(r, part, true);
  solve_upper(r, part);
  Vector solved = Vector::Zero(x.size());
  solved(kept) = part;
  return solved;
}

double Factor::condition_number(Index skipped) const {
  if (rank() <= skipped) return 1;
  Matrix scaled = large_matrix(rank() - skipped, rank() - skipped);
  parallel_for(to_size(scaled.cols()), [&](std::size_t at) {
    scaled.col(to_index(at)) = r.col(to_index(at) + skipped).tail(scaled.rows()).normalized();
  });
  const int steps = scaled.cols() <= most_cheap_columns ? cheap_power_steps : dear_power_steps;
  std::array<double, 2> norms{};  // Of RᵀR and of its inverse.
  parallel_for(norms.size(), [&](std::size_t inverse) {
    norms.at(inverse) = power_iteration(scaled.cols(), steps, [&](Vector& x) {
      for (const bool transposed : {inverse == 1, inverse == 0})
        (inverse == 1 ? solve_upper : multiply_upper)(scaled, x, transposed);
    });
  });
  return std::sqrt(norms[0] * norms[1]);
}

Solution solve_refined(const Factor& factor, const Model& model, const Gram& gram,
                       const SlotProducts& products, double tolerance) {
  constexpr int most_steps = 8;
  if (model.intercept && (factor.kept.empty() || factor.kept.front() != 0))
    throw InputError{"the rows have no weight left"};
  Solution solution{factor.solve(Vector::NullaryExpr(model.size(), [&](Index column) {
    return model.product(gram, column, model.size()).value();
  }))};
  double last_change = std::numeric_limits<double>::infinity();
  for (int step = 0; step < most_steps; ++step) {
    const std::vector<DoubleDouble> weights = model.residual_weights(solution.beta);
    const std::vector<DoubleDouble> slot_products = products(weights);
    DoubleDouble rss;
    for (std::size_t slot = 0; slot < weights.size(); ++slot)
      rss += weights[slot] * slot_products[slot];
    solution.rss = std::max(0.0, rss.value());

    Vector gradient = model.column_products(slot_products);
    for (Index column = 0; column < model.size(); ++column)
      gradient(column) -= model.penalty(column) * solution.beta(column);
    const Vector change = factor.solve(gradient);
    const double size = change.dot(gradient);  // By how much the loss would fall.
    if (!(size < last_change / 4)) break;
    solution.beta += change;
    last_change = size;
    if (size <= tolerance * solution.rss) break;
  }
  if (factor.rank() < model.size()) solution.null_direction = null_direction(factor, model, gram);
  return solution;
}

}  // namespace weir
