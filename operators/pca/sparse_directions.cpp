#include <algorithm>
#include <cmath>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/pca/axes.hpp>

// The truncated power method (Yuan and Zhang, 2013): z ← C z, cut to its largest coordinates and
// scaled to unit length. For a positive semidefinite C, no step lowers zᵀC z. Pair j starts from
// its own eigenvector and works on C - Σ λᵢ vᵢ vᵢᵀ over the pairs before it, so that it does not
// drift towards those.
namespace weir {
namespace {

constexpr int most_steps = 100;
constexpr double least_gain = 1e-8;

/// z becomes the unit vector along the `count` largest coordinates of x, unless those are zero.
void truncate(const Chunk& x, std::size_t count, const Chunk& z) {
  using Sized = std::pair<double, std::size_t>;  // Minus the magnitude, and the place.
  std::vector<Sized> chosen;
  Sized bar{0, 0};
  const auto keep_best = [&] {
    std::ranges::nth_element(chosen, chosen.begin() + to_index(count));
    bar = chosen[count];
    chosen.resize(count);
  };
  read_stretches(x, [&](std::size_t first, std::span<const double> values) {
    for (std::size_t at = 0; at < values.size(); ++at) {
      const Sized own{-std::abs(values[at]), first + at};
      if (own < bar) chosen.push_back(own);
      if (chosen.size() == 2 * count) keep_best();
    }
  });
  if (chosen.size() > count) keep_best();
  if (chosen.empty()) return;
  Buffer<double> buffer;
  write_stretches(z, [&](std::size_t first, std::span<double> values) {
    const std::span own = x.view(first, values.size(), buffer);
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = Sized{-std::abs(own[at]), first + at} < bar ? own[at] : 0;
  });
  scale(z, 1 / norm(z));
}

/// Returns the variance along z.
double refine(const Axes& axes, std::size_t number, const PairOptions& options, const Chunk& z,
              const Chunk& image) {
  double deflated_before = 0;
  for (int step = 0;; ++step) {
    axes.covariance(z, image);
    const double variance = dot(z, image);
    for (std::size_t earlier = 0; earlier < number; ++earlier) {
      const Chunk& vector = axes.columns[earlier].values;
      if (vector.size() > 0)
        axpy(-axes.verdicts.pairs[earlier].value * dot(vector, z), vector, image);
    }
    const double deflated = dot(z, image);
    const bool has_gained =
        deflated > std::exchange(deflated_before, deflated) + least_gain * variance;
    if (!has_gained || step == most_steps || options.which == Which::smallest) return variance;
    truncate(image, options.listed(), z);
  }
}

}  // namespace

std::pair<Pairs, std::vector<WholeVectors::Column>> sparse_directions(const Axes& axes,
                                                                      const PairOptions& options,
                                                                      const Workspace& workspace) {
  Pairs pairs = axes.verdicts.pairs;
  std::vector<WholeVectors::Column> columns = axes.columns;
  const std::size_t length = length_of<std::uint64_t>(axes.ids);
  if (options.listed() >= length && axes.covariance) return {pairs, columns};
  const Chunk image = make_vector(workspace, length);
  for (std::size_t number = 0; number < pairs.size(); ++number) {
    const Chunk& whole = axes.columns[number].values;
    if (whole.size() == 0) continue;
    const Chunk z = columns[number].values = make_vector(workspace, length);
    truncate(whole, options.listed(), z);
    const double variance =
        axes.covariance ? refine(axes, number, options, z, image) : axes.variance(z);
    pairs[number].value = std::max(variance, 0.0);
    make_largest_positive(z);
  }
  return {pairs, columns};
}

}  // namespace weir
