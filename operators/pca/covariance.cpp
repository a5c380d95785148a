#include <algorithm>

#include <weir/operators/key_index.hpp>
#include <weir/operators/pca/sample_sums.hpp>
#include <weir/operators/pca/stage.hpp>

namespace weir {
namespace {

constexpr double covariance_share = 0.6;  // Of the state's memory.
constexpr std::size_t largest_covariance_order = 65536;

class Covariance final : public Stage {
 public:
  explicit Covariance(const PcaOptions& options)
      : options_{options},
        moments_{most_covariance_features(MemoryPlan{options.memory}), 0,
                 block_bytes(MemoryPlan{options.memory})} {}

  [[nodiscard]] Kind kind() const override { return Kind::covariance; }
  [[nodiscard]] std::size_t features() const override { return features_.size(); }

  bool add(SparseRow row) override {
    if (!make_room(row, &Feature::key)) return false;
    for (const Feature& feature : row) moments_.push(features_.find(feature.key), feature.value);
    moments_.end_sparse();
    return true;
  }

  std::size_t add_table(const Table& table, std::size_t first) override {
    if (!in_order_) {
      if (!make_room(table.keys, std::identity{})) return first;
      in_order_ = std::ranges::equal(table.keys, features_.keys());
    }
    if (!in_order_) return Stage::add_table(table, first);
    const std::size_t records = table.batch.records();
    if (table.products != nullptr && first == 0) {
      moments_.add_products(*table.products);
      return records;
    }
    while (first < records)
      first = table.binding.append(table.batch, table.screening, first, moments_.dense_panel());
    return records;
  }

  [[nodiscard]] const KeyIndex* exact_features() const override { return &features_; }

  bool merge(const Snapshot& other, SparseRow offsets, double count) override {
    const auto keys = other.array<std::uint64_t>("keys");
    std::vector<std::uint64_t> all(keys.begin(), keys.end());
    for (const Feature& offset : offsets) {
      if (std::ranges::find(keys, offset.key) == keys.end()) all.push_back(offset.key);
    }
    if (!make_room(all, std::identity{})) return false;
    const auto sums = other.array("sums", keys.size());
    std::vector<std::uint32_t> places;
    Vector placed_sums = Vector::Zero(to_index(features_.size()));
    for (std::size_t at = 0; at < keys.size(); ++at)
      placed_sums(places.emplace_back(features_.find(keys[at]))) = sums[at];
    moments_.add(other.array("squares", PackedHermitian::row_start(keys.size())), sums, places);
    Vector offset = Vector::Zero(placed_sums.size());
    for (const Feature& feature : offsets) offset(features_.find(feature.key)) = feature.value;
    moments_.add_offset(offset, placed_sums, count);
    return true;
  }

  void save(Snapshot& snapshot) const override {
    moments_.save(snapshot, "squares", "sums");
    snapshot.view<std::uint64_t>("keys", features_.keys());
  }

  void scale(double factor) override { moments_.scale(factor); }

  [[nodiscard]] Axes solve(const StageFacts& facts, const PairOptions& options,
                           const Workspace& workspace) const override {
    const std::size_t size = features_.size();
    if (size * to_size(lanczos_vectors(to_index(options.count))) * sizeof(double) >
        options.workspace)
      throw BudgetError{
          "the memory budget is too small for that many components of that many features"};
    const auto covariance = std::make_shared<PackedHermitian>(size, 1);
    const Vector sums = moments_.total(*covariance);
    to_covariance(*covariance, sums, facts.count, options_.center);

    const auto [order, ids] = order_by_ids(features_.keys(), facts);
    const Chunk scalings = Chunk::allocate(size * sizeof(Scaling));
    Vector factors(size);
    Vector variances(size);
    RangeCheck range;
    for (std::size_t at = 0; at < size; ++at) {
      const double variance = covariance->at(to_size(order[at]), to_size(order[at]));
      const double mean = options_.center ? sums(order[at]) / facts.count : 0;
      range.add(variance, sums(order[at]));
      const double factor = factors(to_index(at)) =
          options_.scale ? facts.resolution.unit_factor(ids.as<std::uint64_t>()[at], mean, variance)
                         : 1;
      variances(to_index(at)) = variance * square(factor);
      scalings.as<Scaling>()[at] = {mean, factor};
    }
    range.conclude(options_.scale);
    const auto multiply = [covariance, factors, order = order](const VectorIn& x, VectorOut y) {
      Vector by_key(x.size());
      by_key(order) = factors.cwiseProduct(x);
      y = factors.cwiseProduct(covariance->times(by_key)(order));
    };
    Axes axes = exact_axes(in_chunks({to_index(size), 1, multiply}), variances, options, workspace);
    axes.ids = ids;
    axes.scalings = scalings;
    axes.total_variance = variances.sum();
    return axes;
  }

 private:
  template <typename Items, typename KeyOf>
  bool make_room(const Items& items, KeyOf key_of) {
    const auto fresh = std::ranges::count_if(
        items, [&](std::uint64_t key) { return features_.find(key) == KeyIndex::absent; }, key_of);
    if (fresh == 0) return true;
    if (features_.size() + to_size(fresh) > moments_.capacity()) return false;
    for (const auto& item : items) features_.insert(std::invoke(key_of, item));
    moments_.grow(features_.size());
    in_order_ = false;
    return true;
  }

  PcaOptions options_;
  KeyIndex features_;
  SampleSums moments_;
  bool in_order_ = false;  // Dense rows list exactly the features, in their order.
};

}  // namespace

std::size_t most_covariance_features(const MemoryPlan& plan) {
  return std::min<std::size_t>(
      PackedHermitian::order_for(covariance_share * static_cast<double>(plan.state), 1),
      largest_covariance_order);
}

std::unique_ptr<Stage> hold_covariance(const PcaOptions& options) {
  return std::make_unique<Covariance>(options);
}

}  // namespace weir
