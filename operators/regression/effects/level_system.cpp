#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/linalg/conjugate_gradients.hpp>
#include <weir/operators/regression/effects/level_system.hpp>

namespace weir {
namespace {

// Shares of the squares of a column. An error need not fall below the first. Below the second a
// residual is rounding, and further steps would only follow that.
constexpr double least_error = 1e-26;
constexpr double least_residual = 1e-29;
// A direction that is curved less, beside its preconditioner, lies in the null space.
constexpr double least_curvature = 1e-14;
// Without rounding, there would be no more steps than levels.
constexpr std::size_t most_steps_per_level = 10;
constexpr std::size_t steps_on_trust = 1000;
// The graph of the levels costs about as much as that many steps.
constexpr std::size_t steps_before_graph = 20;
constexpr std::size_t values_added_at_once = 65536;

/// Calls `visit(numbers, Dα, weight)` for each row. Each level has `Width` values in `vectors`, and
/// in `out`, which the visitor is about to use.
template <int Width, typename Visit>
void each_level_sum(const EffectIndex::Rows& rows, std::size_t effects, const double* vectors,
                    const double* out, Visit visit) {
  using Values = Eigen::Matrix<double, Width, 1>;
  const std::uint32_t* const all = rows.numbers.data();
  const double* const weights = rows.weights.empty() ? nullptr : rows.weights.data();
  const std::size_t count = rows.numbers.size() / effects;
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t later = level_ahead(rows.numbers, row, effects) * std::size_t{Width};
    for (const double* const fetched : {vectors + later, out + later}) {
      __builtin_prefetch(fetched);
      if constexpr (Width > 2) __builtin_prefetch(fetched + Width - 1);
    }
    const std::uint32_t* const numbers = all + row * effects;
    Values sum = Values::Map(vectors + numbers[1] * std::size_t{Width});
    for (std::size_t effect = 2; effect < effects; ++effect)
      sum += Values::Map(vectors + numbers[effect] * std::size_t{Width});
    visit(numbers, sum, weights == nullptr ? 1 : weights[row]);
  }
}

template <int Width>
void multiply_buckets(const EffectIndex& index, std::span<const EffectIndex::Bucket> buckets,
                      const Matrix& vectors, Matrix& out) {
  using Values = Eigen::Matrix<double, Width, 1>;
  const auto at = [](double* values, std::size_t number) {
    return Values::Map(values + number * Width);
  };
  const std::size_t effects = index.effects();
  EffectIndex::Rows rows;
  Eigen::Matrix<double, Width, Eigen::Dynamic> means;
  Buffer<double> buffer;
  for (const EffectIndex::Bucket& bucket : buckets) {
    means.setZero(Width, bucket.groups + 1);
    const auto add_to_group = [at, sums = means.data()](const std::uint32_t* numbers,
                                                        const Values& sum, double weight) {
      at(sums, numbers[0]) += weight * sum;
    };
    const auto add_to_levels = [at, effects, of_groups = means.data(), sums = out.data()](
                                   const std::uint32_t* numbers, const Values& sum, double weight) {
      const Values rest = weight * (sum - at(of_groups, numbers[0]));
      for (std::size_t effect = 1; effect < effects; ++effect) at(sums, numbers[effect]) += rest;
    };
    const std::span parts = index.parts_of(bucket);
    for (const EffectIndex::Part& part : parts) {
      rows.load(part);
      run_widest([&] {
        each_level_sum<Width>(rows, effects, vectors.data(), vectors.data(), add_to_group);
      });
    }
    means *= as_vector(bucket.inverse_weights.view(0, bucket.groups + 1, buffer)).asDiagonal();
    for (const EffectIndex::Part& part : parts) {
      if (parts.size() > 1) rows.load(part);
      run_widest(
          [&] { each_level_sum<Width>(rows, effects, vectors.data(), out.data(), add_to_levels); });
    }
  }
}

Vector dots_of_rows(const Matrix& a, const Matrix& b) {
  Vector sums = Vector::Zero(a.rows());
  for (Index level = 0; level < a.cols(); ++level) sums += a.col(level).cwiseProduct(b.col(level));
  return sums;
}

/// The widths that there is a kernel for.
Index width_for(std::size_t vectors) {
  return to_index(vectors <= 2 ? vectors : (vectors + 1) / 2 * 2);
}

}  // namespace

void add_up_lanes(std::vector<Matrix>& sums) {
  const auto size = to_size(sums.front().size());
  const std::size_t tasks = pieces_in(size, values_added_at_once);
  parallel_for(tasks, [&](std::size_t task) {
    const Share share{size, task, tasks};
    for (const Matrix& other : std::span{sums}.subspan(1))
      axpy(share.size(), 1, other.data() + share.begin, sums.front().data() + share.begin);
  });
}

void LevelSystem::multiply(const Matrix& vectors, std::vector<Matrix>& sums) const {
  constexpr std::array kernels{multiply_buckets<1>, multiply_buckets<2>, multiply_buckets<4>,
                               multiply_buckets<6>, multiply_buckets<8>};
  sums.resize(index_.lanes());
  index_.each_lane([&](std::size_t lane, std::span<const EffectIndex::Bucket> buckets) {
    if (sums[lane].size() == 0) sums[lane] = large_matrix(vectors.rows(), vectors.cols());
    sums[lane].setZero();
    kernels.at(to_size(vectors.rows()) / 2)(index_, buckets, vectors, sums[lane]);
  });
  add_up_lanes(sums);
}

bool LevelSystem::use_graph() {
  if (!std::exchange(tried_graph_, true)) graph_ = factor_of_levels(index_);
  return graph_.has_value();
}

void LevelSystem::precondition(const Matrix& residual, Matrix& solved) const {
  const Vector& diagonal = index_.diagonal;
  solved = residual;
  const Index first = graph_ ? graph_->size() : 0;
  if (graph_) graph_->solve(solved);
  for (Index level = first; level < solved.cols(); ++level)
    solved.col(level) *= diagonal(level) > 0 ? 1 / diagonal(level) : 0;
}

std::size_t LevelSystem::solve_together(Matrix& sides, std::span<const Index> rows,
                                        const Vector& squares, double tolerance) {
  const Index width = width_for(rows.size());
  Matrix residual = Matrix::Zero(width, sides.cols());
  residual.topRows(std::ssize(rows)) = sides(rows, Eigen::all);
  Matrix solution = Matrix::Zero(width, sides.cols());
  Matrix direction = solution;
  std::vector<Matrix> products(1, solution);
  std::vector<ConjugateGradients> steps(rows.size());
  std::vector<bool> is_done(rows.size());
  Vector factors = Vector::Zero(width);

  std::size_t iterations = 0;
  for (;; ++iterations) {
    if (iterations == steps_before_graph && !tried_graph_ && use_graph())
      std::ranges::for_each(steps, &ConjugateGradients::restart);
    precondition(residual, products.front());
    const Vector lengths = dots_of_rows(residual, products.front());
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const double share = steps[at].turn(lengths(to_index(at)));
      const double whole = squares(rows[at]);
      const double goal =
          std::max(square(tolerance) * (whole - steps[at].gained()), least_error * whole);
      if (steps[at].left_to_gain() <= goal || !(lengths(to_index(at)) > least_residual * whole))
        is_done[at] = true;
      factors(to_index(at)) = is_done[at] ? 0 : share;
    }
    if (std::ranges::count(is_done, false) == 0) break;
    if (iterations > steps_on_trust + most_steps_per_level * index_.levels) {
      throw InputError{
          fmt::format("the effects have not converged in {} iterations, as their groups are very "
                      "weakly linked{}",
                      iterations, graph_ ? "" : "; raise `memory`")};
    }
    workspace_.check_in();
    direction = products.front() + factors.asDiagonal() * direction;
    multiply(direction, products);
    const Vector curvatures = dots_of_rows(direction, products.front());
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const double curvature = curvatures(to_index(at));
      if (!(curvature > least_curvature * steps[at].direction_squares())) is_done[at] = true;
      factors(to_index(at)) = is_done[at] ? 0 : steps[at].step(curvature);
    }
    solution += factors.asDiagonal() * direction;
    residual -= factors.asDiagonal() * products.front();
  }
  sides(rows, Eigen::all) = solution.topRows(std::ssize(rows));
  return iterations;
}

std::size_t LevelSystem::solve(Matrix& sides, const Vector& squares, double tolerance) {
  std::vector<Index> rows;
  for (Index row = 0; row < squares.size(); ++row) {
    if (squares(row) > 0) rows.push_back(row);
  }
  const std::size_t turns = pieces_in(rows.size(), to_size(index_.plan.columns_in_iteration));
  std::size_t iterations = 0;
  for (std::size_t turn = 0; turn < turns; ++turn) {
    const Share share{rows.size(), turn, turns};
    const std::span own = std::span{rows}.subspan(share.begin, share.size());
    iterations = std::max(iterations, solve_together(sides, own, squares, tolerance));
  }
  return iterations;
}

Eigen::RowVectorXd LevelSystem::null_vector() {
  Matrix random = Matrix::NullaryExpr(
      1, index_.levels + 1, [](Index level) { return Random{0}.uniform(to_size(level)); });
  random(index_.levels) = 0;
  std::vector<Matrix> products;
  multiply(random, products);
  products.resize(1);
  solve(products.front(), Vector::Constant(1, random.row(0).dot(products.front().row(0))), 0);
  return random - products.front();
}

}  // namespace weir
