#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/sketch/scan_locator.hpp>
#include <weir/operators/eigen/sketch/support_fit.hpp>
#include <weir/operators/key_index.hpp>

namespace weir {
namespace {

constexpr std::uint64_t ids_per_scan_task = 65536;
constexpr std::size_t most_scan_tasks = 64;
constexpr std::size_t least_step = 16;
// The pursuit ends at this share of y, or once a round leaves this share of the residual.
constexpr double finished_residual = 1e-9;
constexpr double stalled_gain = 0.93;
constexpr double least_chance = 1e-10;

constexpr int lanes = 8;
constexpr int most_rounds = 12;
using Lanes = Eigen::Matrix<float, lanes, 1>;

/// The `count` ids whose columns of M agree best with the residuals.
std::vector<Candidate> best_matches(const Measurement& measurement, Keys keys,
                                    std::uint64_t last_id, const MatrixIn& residuals,
                                    std::size_t count) {
  // Random mixtures stand in for all residuals, so that one short vector holds a whole bucket.
  Eigen::Matrix<float, lanes, Eigen::Dynamic> buckets =
      Eigen::MatrixXf::Zero(lanes, residuals.rows());
  const double size = residuals.norm();
  for (Index at = 0; at < residuals.cols(); ++at) {
    buckets.row(at % lanes) +=
        (Random{0}.sign(to_size(at)) / size * residuals.col(at)).cast<float>().transpose();
  }
  const std::size_t tasks = std::min<std::size_t>(last_id / ids_per_scan_task + 1, most_scan_tasks);
  std::vector<std::vector<Candidate>> found(tasks);
  parallel_for(tasks, [&](std::size_t task) {
    const Share ids{last_id + 1, task, tasks};
    double least = 0;
    for (std::uint64_t id = ids.begin; id < ids.end; ++id) {
      const std::uint64_t key = keys.key(id);
      Lanes sum = Lanes::Zero();
      for (std::size_t pair = 0; pair < scan_blocks / 2; ++pair) {
        for (const auto& tap : measurement.taps(key, pair))
          sum += static_cast<float>(tap.weight) * buckets.col(tap.row);
      }
      const double match = sum.squaredNorm();
      if (match <= least) continue;
      found[task].push_back({key, match});
      if (found[task].size() < 4 * count) continue;
      keep_heaviest(found[task], count);
      least = found[task].back().weight;
    }
    keep_heaviest(found[task], count);
    found[task].shrink_to_fit();
  });
  std::vector<Candidate> best;
  for (const auto& some : found) best.insert(best.end(), some.begin(), some.end());
  keep_heaviest(best, count);
  return best;
}

std::vector<std::uint64_t> joined_keys(std::span<const Candidate> first,
                                       std::span<const Candidate> second = {}) {
  KeyIndex joined;
  for (const auto candidates : {first, second}) {
    for (const Candidate& candidate : candidates) joined.insert(candidate.key);
  }
  return joined.keys();
}

}  // namespace

std::vector<Candidate> scan_support(const Measurement& measurement, Keys keys,
                                    std::uint64_t last_id, const MatrixIn& vectors,
                                    std::size_t sparsity) {
  if (vectors.cols() == 0) return {};
  const auto rows = to_index(measurement.rows());
  const Vector y = vectors.reshaped();
  const std::size_t capacity = SupportFit::capacity(measurement);
  const std::size_t step = std::clamp<std::size_t>(2 * sparsity, least_step, capacity / 3);
  std::vector<Candidate> support;
  Vector residual = y;
  for (int round = 0; round < most_rounds && residual.norm() > finished_residual * y.norm();
       ++round) {
    const auto matches = best_matches(measurement, keys, last_id, by_plane(residual, rows),
                                      std::max(step, std::min(support.size(), capacity / 3)));
    const SupportFit wide{measurement, joined_keys(support, matches)};
    const Vector sizes = by_plane(wide.fit(y), wide.size()).rowwise().norm();
    // A column that merely fits the noise gets a coefficient of a few times the noise of one row.
    const double chance =
        std::max(wide.residual(y).norm() / std::sqrt(static_cast<double>(rows - wide.size())),
                 least_chance * y.norm());
    std::vector<Candidate> pruned;
    for (Index at = 0; at < sizes.size(); ++at) {
      if (sizes(at) > 3 * chance) pruned.push_back({wide.keys()[to_size(at)], sizes(at)});
    }
    keep_heaviest(pruned, 2 * capacity / 3);
    const Vector next = SupportFit{measurement, joined_keys(pruned)}.residual(y);
    const double gain = next.norm() / residual.norm();
    if (gain < 1) {
      support = std::move(pruned);
      residual = next;
    }
    if (gain > stalled_gain) break;
  }
  return support;
}

}  // namespace weir
