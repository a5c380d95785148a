#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/key_index.hpp>
#include <weir/operators/pca/stage.hpp>

namespace weir {
namespace {

constexpr std::size_t solver_bytes_per_feature = 1000;

// The next stage is filled from this one, so both must fit for a while.
std::size_t most_values(const MemoryPlan& plan) {
  return std::min<std::size_t>(plan.state * 3 / 4 / (sizeof(double) + sizeof(std::uint32_t)),
                               0xffffffff);
}

/// The rows themselves. Lanczos needs only Xᵀ(X v), so the covariance is never formed.
class HeldRows final : public Stage {
 public:
  explicit HeldRows(const PcaOptions& options) : options_{options}, plan_{options.memory} {
    indices_.reserve(most_values(plan_));
    values_.reserve(most_values(plan_));
  }

  [[nodiscard]] Kind kind() const override { return Kind::rows; }
  [[nodiscard]] std::size_t features() const override { return features_.size(); }

  [[nodiscard]] const KeyIndex* exact_features() const override { return &features_; }
  [[nodiscard]] std::size_t items() const override { return values_.size() + ends_.size(); }

  bool add(SparseRow row) override {
    if (!rows_fit(plan_, values_.size() + ends_.size() + row.size(), features_.size()))
      return false;
    for (const Feature& feature : row) {
      indices_.push_back(features_.insert(feature.key));
      values_.push_back(feature.value);
    }
    ends_.push_back(static_cast<std::uint32_t>(values_.size()));
    return true;
  }

  bool merge(const Snapshot& /*other*/, SparseRow /*offsets*/, double /*count*/) override {
    return false;
  }

  void save(Snapshot& snapshot) const override {
    snapshot.view<std::uint64_t>("keys", features_.keys());
    snapshot.view<std::uint32_t>("row indices", indices_);
    snapshot.view<double>("row values", values_);
    snapshot.view<std::uint32_t>("row ends", ends_);
  }

  void scale(double /*factor*/) override {
    throw Error{"internal error: held rows have no weights"};
  }

  [[nodiscard]] StageAnswer solve(double count, const Resolution& resolution,
                                  const PairOptions& options) const override {
    const auto size = to_index(features_.size());
    Vector sums = Vector::Zero(size);
    Vector squares = Vector::Zero(size);
    for (std::size_t at = 0; at < values_.size(); ++at) {
      sums(indices_[at]) += values_[at];
      squares(indices_[at]) += square(values_[at]);
    }
    const Vector means = options_.center ? Vector{sums / count} : Vector::Zero(size);
    const Hermitian covariance{size, 1, [&](const VectorIn& x, VectorOut y) {
                                 y = (times(x) - means.dot(x) * sums) / (count - 1);
                               }};
    return solve_exactly(covariance, features_, (squares - means.cwiseProduct(sums)) / (count - 1),
                         sums, resolution, options_.scale, options);
  }

 private:
  [[nodiscard]] Vector times(const VectorIn& x) const {
    const std::size_t tasks =
        std::clamp<std::size_t>(values_.size() / (65536 + 8 * features_.size()), 1, 8);
    Matrix partial = Matrix::Zero(x.size(), to_index(tasks));
    parallel_for(tasks, [&](std::size_t task) {
      const Share rows{ends_.size(), task, tasks};
      double* const out = partial.col(to_index(task)).data();
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const std::size_t begin = row == 0 ? 0 : ends_[row - 1];
        double score = 0;
        for (std::size_t at = begin; at < ends_[row]; ++at) score += values_[at] * x(indices_[at]);
        for (std::size_t at = begin; at < ends_[row]; ++at)
          out[indices_[at]] += score * values_[at];
      }
    });
    return partial.rowwise().sum();
  }

  PcaOptions options_;
  MemoryPlan plan_;
  KeyIndex features_;
  Buffer<std::uint32_t> indices_;
  Buffer<double> values_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace

bool rows_fit(const MemoryPlan& plan, std::uint64_t items, std::size_t features) {
  return items <= most_values(plan) && features * solver_bytes_per_feature <= plan.workspace;
}

std::unique_ptr<Stage> hold_rows(const PcaOptions& options) {
  return std::make_unique<HeldRows>(options);
}

void replay_rows(const Snapshot& snapshot, const std::function<void(std::vector<Feature>&)>& take) {
  const auto keys = snapshot.array<std::uint64_t>("keys");
  const auto indices = snapshot.array<std::uint32_t>("row indices");
  const auto values = snapshot.array("row values", indices.size());
  std::vector<Feature> row;
  std::size_t at = 0;
  for (const std::uint32_t end : snapshot.array<std::uint32_t>("row ends")) {
    for (row.clear(); at < end; ++at) {
      Snapshot::expect(at < indices.size() && indices[at] < keys.size(), "row indices");
      row.push_back({keys[indices[at]], values[at]});
    }
    take(row);
  }
}

}  // namespace weir
