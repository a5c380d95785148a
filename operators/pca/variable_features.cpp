#include <algorithm>
#include <array>
#include <cmath>

#include <weir/engine/error.hpp>
#include <weir/operators/pca/variable_features.hpp>

namespace weir {
namespace {

constexpr std::size_t mean_bins = 20;

struct Bin {
  double count = 0;
  double sum = 0;
  double squares = 0;  // Of the deviations from its mean.

  /// A feature that is alone in its bin scores 1.
  [[nodiscard]] double score(double dispersion) const {
    if (count == 1) return dispersion / sum;
    return (dispersion - sum / count) / std::sqrt(squares / (count - 1));
  }
};

}  // namespace

std::vector<std::uint64_t> most_variable(const Vector& means, const Vector& variances,
                                         std::size_t count) {
  const Vector log_means = means.array().log1p();
  if (!log_means.allFinite() || !variances.allFinite())
    throw InputError{"`variable` needs counts with `log1p=true`, or values on that scale"};
  // NaN, or minus infinity, for a feature that does not vary.
  const Vector dispersions = (variances.array() / means.array()).log();

  // Bins of equal width, each with its upper edge.
  const double lowest = log_means.minCoeff();
  const double width = (log_means.maxCoeff() - lowest) / mean_bins;
  std::array<Bin, mean_bins> bins{};
  const auto each_feature = [&](const auto& visit) {
    for (Index at = 0; at < means.size(); ++at) {
      if (!std::isfinite(dispersions(at))) continue;
      const double place = width > 0 ? std::ceil((log_means(at) - lowest) / width) - 1 : 0;
      visit(at, bins.at(static_cast<std::size_t>(std::clamp(place, 0.0, mean_bins - 1.0))));
    }
  };
  each_feature([&](Index at, Bin& bin) { bin = {bin.count + 1, bin.sum + dispersions(at)}; });
  each_feature(
      [&](Index at, Bin& bin) { bin.squares += square(dispersions(at) - bin.sum / bin.count); });

  std::vector<std::pair<double, std::uint64_t>> scores;
  each_feature([&](Index at, const Bin& bin) {
    if (const double score = bin.score(dispersions(at)); !std::isnan(score))
      scores.emplace_back(score, at);
  });
  if (scores.empty()) throw InputError{"no feature stands out by its dispersion"};
  std::ranges::sort(scores, std::greater{});
  const double least = scores[std::min(count, scores.size()) - 1].first;
  std::vector<std::uint64_t> places;
  for (const auto& [score, place] : scores) {
    if (score >= least) places.push_back(place);
  }
  return places;
}

}  // namespace weir
