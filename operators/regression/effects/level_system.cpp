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
// A direction that is curved less, beside its diagonal, lies in the null space.
constexpr double least_curvature = 1e-14;
// Without rounding, there would be no more steps than levels.
constexpr std::size_t most_steps_per_level = 10;
constexpr std::size_t steps_on_trust = 1000;
constexpr std::size_t values_added_at_once = 65536;

/// The rows of the product for one part. Each vector has `Width` values for a level.
template <std::size_t Width>
class PartProduct {
 public:
  using Values = std::array<double, Width>;

  PartProduct(const EffectIndex::Rows& rows, std::size_t effects, const Matrix& vectors)
      : numbers_{rows.numbers},
        weights_{rows.weights.empty() ? nullptr : rows.weights.data()},
        effects_{effects},
        vectors_{vectors.data()} {}

  /// sums[group] += w Dα
  void add_to_groups(double* sums) const {
    each_row([&](const std::uint32_t* numbers, const Values& values, double weight) {
      add(values, weight, sums + numbers[0] * Width);
    });
  }

  /// out[level] += w (Dα - means[group])
  void add_to_levels(const double* means, double* out) const {
    each_row([&](const std::uint32_t* numbers, Values values, double weight) {
      const double* const mean = means + numbers[0] * Width;
      for (std::size_t at = 0; at < Width; ++at) values[at] -= mean[at];
      for (std::size_t effect = 1; effect < effects_; ++effect)
        add(values, weight, out + numbers[effect] * Width);
    });
  }

 private:
  static void add(const Values& values, double weight, double* to) {
    for (std::size_t at = 0; at < Width; ++at) to[at] += weight * values[at];
  }

  template <typename Visit>
  void each_row(const Visit& visit) const {
    for (std::size_t row = 0; row * effects_ < numbers_.size(); ++row) {
      const std::uint32_t* const numbers = &numbers_[row * effects_];
      Values values{};
      std::copy_n(vectors_ + numbers[1] * Width, Width, values.begin());
      for (std::size_t effect = 2; effect < effects_; ++effect)
        add_plain(vectors_ + numbers[effect] * Width, values);
      visit(numbers, values, weights_ == nullptr ? 1 : weights_[row]);
    }
  }

  static void add_plain(const double* from, Values& values) {
    for (std::size_t at = 0; at < Width; ++at) values[at] += from[at];
  }

  std::span<const std::uint32_t> numbers_;
  const double* weights_;
  std::size_t effects_;
  const double* vectors_;
};

template <std::size_t Width>
void multiply_buckets(const EffectIndex& index, std::span<const EffectIndex::Bucket> buckets,
                      const Matrix& vectors, Matrix& out) {
  EffectIndex::Rows rows;
  Matrix means;
  Buffer<double> buffer;
  for (const EffectIndex::Bucket& bucket : buckets) {
    const std::span parts = index.parts_of(bucket);
    means.setZero(Width, bucket.groups + 1);
    for (const EffectIndex::Part& part : parts) {
      rows.load(part);
      run_widest(
          [&] { PartProduct<Width>{rows, index.effects(), vectors}.add_to_groups(means.data()); });
    }
    means *= as_vector(bucket.inverse_weights.view(0, bucket.groups + 1, buffer)).asDiagonal();
    for (const EffectIndex::Part& part : parts) {
      if (parts.size() > 1) rows.load(part);
      run_widest([&] {
        PartProduct<Width>{rows, index.effects(), vectors}.add_to_levels(means.data(), out.data());
      });
    }
  }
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

std::size_t LevelSystem::solve_together(Matrix& sides, std::span<const Index> rows,
                                        const Vector& squares, double tolerance) const {
  const Index width = width_for(rows.size());
  const Vector& diagonal = index_.diagonal;
  const Vector inverse = (diagonal.array() > 0).select(diagonal.cwiseInverse(), 0);
  Matrix residual = Matrix::Zero(width, sides.cols());
  residual.topRows(std::ssize(rows)) = sides(rows, Eigen::all);
  Matrix solution = Matrix::Zero(width, sides.cols());
  Matrix direction = solution;
  std::vector<Matrix> products;
  std::vector<ConjugateGradients> steps(rows.size());
  std::vector<bool> is_done(rows.size());
  Vector factors = Vector::Zero(width);
  const auto weighted_squares = [](const Matrix& vectors, const Vector& weights) {
    Vector sums = Vector::Zero(vectors.rows());
    for (Index level = 0; level < vectors.cols(); ++level)
      sums += weights(level) * vectors.col(level).cwiseAbs2();
    return sums;
  };

  std::size_t iterations = 0;
  for (;; ++iterations) {
    const Vector lengths = weighted_squares(residual, inverse);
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
    if (iterations > steps_on_trust + most_steps_per_level * index_.levels)
      throw InputError{fmt::format("the effects have not converged in {} iterations", iterations)};
    workspace_.check_in();
    direction = residual * inverse.asDiagonal() + factors.asDiagonal() * direction;
    multiply(direction, products);
    const Vector curvatures = direction.cwiseProduct(products.front()).rowwise().sum();
    const Vector flat = least_curvature * weighted_squares(direction, diagonal);
    for (std::size_t at = 0; at < rows.size(); ++at) {
      if (!(curvatures(to_index(at)) > flat(to_index(at)))) is_done[at] = true;
      factors(to_index(at)) = is_done[at] ? 0 : steps[at].step(curvatures(to_index(at)));
    }
    solution += factors.asDiagonal() * direction;
    residual -= factors.asDiagonal() * products.front();
  }
  sides(rows, Eigen::all) = solution.topRows(std::ssize(rows));
  return iterations;
}

std::size_t LevelSystem::solve(Matrix& sides, const Vector& squares, double tolerance) const {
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

Eigen::RowVectorXd LevelSystem::null_vector() const {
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
