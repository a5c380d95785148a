#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include <weir/engine/widest.hpp>
#include <weir/operators/regression/effects/absorption.hpp>
#include <weir/operators/regression/effects/demeaner.hpp>
#include <weir/operators/regression/effects/level_system.hpp>

namespace weir {
namespace {

// An error in the effects is orthogonal to what they leave, so the coefficients get its square.
constexpr double usual_tolerance = 1e-8;
// For columns that may be aliased, and for the effects themselves.
constexpr double finest_tolerance = 1e-12;
// With unit diagonal. The usual tolerance and plain sums then leave about eleven digits.
constexpr double least_within_eigenvalue = 1e-4;
// A column of which the effects leave less of the squares is explained by them alone.
constexpr double explained_share = 1e-22;
constexpr double nearly_explained_share = 1e-8;
constexpr std::size_t most_corrections = 8;

class KeptEffects final : public Absorption {
 public:
  KeptEffects(const RegressionState& state, std::span<const std::uint32_t> slots,
              const Workspace& workspace, const EffectPlan& plan, bool thorough)
      : workspace_{workspace},
        lease_{workspace.lease(plan.bytes)},
        keys_{state.kept_layout().keys},
        reader_{state.kept_layout(), slots, state.design.slots.size()},
        index_{state, plan, workspace},
        system_{index_, workspace_} {
    singletons = index_.singletons;
    rows = state.kept.value().rows() - singletons;
    groups.resize(index_.effects());
    for (std::size_t at = 0; at < groups.size(); ++at)
      groups[plan.effects[at].effect] = index_.groups[at];
    if (rows == 0) return;

    find_effects(thorough ? finest_tolerance : usual_tolerance);
    sum_products(Precision::plain);
    if (is_well_conditioned() && !has_nearly_explained_column()) return;
    // What is left of a nearly explained column may be rounding, from links that are very weak.
    if (has_nearly_explained_column() && index_.levels > 0 && system_.use_graph()) {
      correct_effects();
    } else if (!thorough && index_.levels > 0) {
      find_effects(finest_tolerance);
    }
    sum_products(Precision::extended);
  }

  [[nodiscard]] Sweep sweep() const override {
    return {index_.lanes(), [this](const Sweep::Visit& visit) {
              each_slab(keys_, [&](std::size_t lane, const Slab& slab, auto, const Demeaner&) {
                Eigen::Ref<Matrix> values = slab.values;
                visit(lane, {values.topRows(reader_.width()), slab.keys, slab.weights});
              });
            }};
  }

  [[nodiscard]] bool is_nested(std::size_t effect, std::size_t grouping) const override {
    const auto place =
        to_size(std::ranges::find(index_.plan.effects, effect, &EffectCensus::effect) -
                index_.plan.effects.begin());
    constexpr std::uint64_t unseen = ~std::uint64_t{0};
    std::vector<std::uint64_t> of_levels(index_.levels, unseen);
    std::atomic<bool> nested = true;
    index_.each_lane([&](std::size_t, std::span<const EffectIndex::Bucket> buckets) {
      EffectIndex::Rows numbered;
      Buffer<std::byte> buffer;
      Eigen::RowVectorXd keys;
      for (const EffectIndex::Bucket& bucket : buckets) {
        std::vector<std::uint64_t> of_groups(bucket.groups, unseen);
        const auto compare = [&](const TableBlock& block, Index first) {
          keys.resize(block.rows());
          block.decode(to_index(grouping), 0, keys);
          for (Index row = 0; row < block.rows(); ++row) {
            const std::uint32_t* const numbers =
                &numbered.numbers[to_size(first + row) * index_.effects()];
            if (numbers[0] == bucket.groups) continue;
            const std::atomic_ref known{(place == 0 ? of_groups : of_levels)[numbers[place]]};
            std::uint64_t seen = known.load(std::memory_order_relaxed);
            if (seen == unseen && known.compare_exchange_strong(seen, key_bits(keys(row))))
              continue;
            if (seen != key_bits(keys(row))) nested = false;
          }
        };
        for (const EffectIndex::Part& part : index_.parts_of(bucket)) {
          if (!nested) return;
          numbered.load(part);
          index_.each_block(part, buffer, compare);
        }
      }
    });
    return nested;
  }

  void each_effect(const Matrix& combinations, const TakeEffect& take) override {
    if (index_.levels > 0) effects_.row(Design::ones) = system_.null_vector();
    const Index width = reader_.width();
    std::mutex mutex;
    std::vector<bool> is_told(index_.levels);
    each_slab(keys_, [&](std::size_t, const Slab& slab, auto numbers, const Demeaner& demeaner) {
      const std::lock_guard lock{mutex};
      for (Index row = 0; row < slab.values.cols(); ++row) {
        for (std::size_t at = 0; at < index_.effects() && slab.weights[to_size(row)] > 0; ++at) {
          const std::uint32_t number = numbers[to_size(row) * index_.effects() + at];
          const std::size_t effect = index_.plan.effects[at].effect;
          const auto tell = [&](const auto& values) {
            take(effect, slab.keys(to_index(effect), row),
                 combinations.transpose().lazyProduct(values.head(width)));
          };
          if (at == 0) {
            tell(demeaner.centre(number));
          } else if (!is_told[number]) {
            is_told[number] = true;
            tell(effects_.col(number));
          }
        }
      }
    });
  }

 private:
  using Visit = std::function<void(std::size_t lane, const Slab&, std::span<const std::uint32_t>,
                                   const Demeaner&)>;

  /// Only the first `keys` are read.
  void each_slab(Index keys, const Visit& visit,
                 const std::function<void(std::size_t, const EffectIndex::Bucket&,
                                          const Demeaner&)>& end_bucket = {}) const {
    workspace_.check_in();
    index_.each_lane([&](std::size_t lane, std::span<const EffectIndex::Bucket> buckets) {
      Demeaner demeaner{index_, reader_, keys, effects_};
      for (const EffectIndex::Bucket& bucket : buckets) {
        demeaner.each_slab(
            bucket, [&](const Slab& slab, auto numbers) { visit(lane, slab, numbers, demeaner); });
        if (end_bucket) end_bucket(lane, bucket, demeaner);
      }
    });
  }

  /// Adds DᵀW r to `sides`, and rᵀW r to `squares`.
  void add_to_sides(const Slab& slab, std::span<const std::uint32_t> numbers, double* sides,
                    double* squares) const {
    const Index stride = index_.plan.stride;
    const std::size_t count = index_.effects();
    for (Index row = 0; row < slab.values.cols(); ++row) {
      const double* const own = slab.values.col(row).data();
      const double root = slab.weights[to_size(row)];
      if (count > 1)
        prefetch_packs(sides + level_ahead(numbers, to_size(row), count) * stride, stride);
      each_pack(stride,
                [&](Index at) { pack_at(squares + at) += pack_at(own + at) * pack_at(own + at); });
      for (std::size_t effect = 1; effect < count; ++effect) {
        double* const side = sides + numbers[to_size(row) * count + effect] * stride;
        each_pack(stride, [&](Index at) { pack_at(side + at) += root * pack_at(own + at); });
      }
    }
  }

  /// What the effects so far leave of the rows.
  struct Remainder {
    Matrix sides;
    Vector squares;
    BetweenGroups between;
  };

  [[nodiscard]] Remainder remainder() const {
    const Index stride = index_.plan.stride;
    const Index width = reader_.width();
    std::vector<Matrix> sides(index_.lanes());
    for (Matrix& own : sides) (own = large_matrix(stride, index_.levels + 1)).setZero();
    std::vector<Vector> squares(index_.lanes(), Vector::Zero(stride));
    std::vector<BetweenGroups> spreads(index_.lanes(), BetweenGroups{width});
    const auto add_rows = [&](std::size_t lane, const Slab& slab, auto numbers, const Demeaner&) {
      Vector own = Vector::Zero(stride);
      run_widest([&] { add_to_sides(slab, numbers, sides[lane].data(), own.data()); });
      squares[lane] += own;
    };
    const auto add_groups = [&](std::size_t lane, const EffectIndex::Bucket& bucket,
                                const Demeaner& demeaner) {
      BetweenGroups own{width};
      for (std::uint32_t group = 0; group < bucket.groups; ++group)
        own.add(demeaner.weight(group), demeaner.centre(group).head(width));
      spreads[lane].add(own);
    };
    each_slab(0, add_rows, add_groups);
    add_up_lanes(sides);
    Remainder all{std::move(sides.front()), Vector::Zero(width), BetweenGroups{width}};
    for (std::size_t lane = 0; lane < index_.lanes(); ++lane) {
      all.squares += squares[lane].head(width);
      all.between.add(spreads[lane]);
    }
    return all;
  }

  void find_effects(double tolerance) {
    effects_ = {};
    Remainder whole = remainder();
    squares_within_one = std::move(whole.squares);
    between = std::move(whole.between);
    if (index_.levels == 0) return;
    effects_ = std::move(whole.sides);
    iterations += system_.solve(effects_, squares_within_one, tolerance);
  }

  /// Iterative refinement, for as long as it halves what is left of some column.
  void correct_effects() {
    Vector before = Vector::Constant(reader_.width(), std::numeric_limits<double>::infinity());
    for (std::size_t round = 0; round < most_corrections; ++round) {
      Remainder left = remainder();
      const auto squares = left.squares.array();
      if (!(4 * squares < before.array() && squares > explained_share * squares_within_one.array())
               .any())
        return;
      iterations += system_.solve(left.sides, left.squares, usual_tolerance);
      effects_ += left.sides;
      before = left.squares;
    }
  }

  void sum_products(Precision precision) {
    const Index width = reader_.width();
    std::vector<Gram> grams(index_.lanes(), Gram{to_size(width)});
    each_slab(0, [&](std::size_t lane, const Slab& slab, auto, const Demeaner&) {
      grams[lane].add_rows(slab.values.topRows(width), precision);
    });
    within = std::move(grams.front());
    for (const Gram& gram : std::span{grams}.subspan(1)) within.add(gram);
  }

  [[nodiscard]] bool has_nearly_explained_column() const {
    for (std::size_t slot = 0; slot < within.size(); ++slot) {
      const double share = within.at(slot, slot).high / squares_within_one(to_index(slot));
      if (share > explained_share && share < nearly_explained_share) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_well_conditioned() const {
    std::vector<std::size_t> slots;
    for (std::size_t slot = 0; slot < within.size(); ++slot) {
      if (within.at(slot, slot).high > explained_share * squares_within_one(to_index(slot)))
        slots.push_back(slot);
    }
    Matrix scaled =
        Matrix::NullaryExpr(std::ssize(slots), std::ssize(slots), [&](Index i, Index j) {
          const std::size_t a = slots[to_size(i)];
          const std::size_t b = slots[to_size(j)];
          return within.at(a, b).high / std::sqrt(within.at(a, a).high) /
                 std::sqrt(within.at(b, b).high);
        });
    scaled.diagonal().array() -= least_within_eigenvalue;
    return slots.empty() || cholesky_upper(scaled);
  }

  Workspace workspace_;
  Workspace::Lease lease_;
  Index keys_;
  SlotReader reader_;
  EffectIndex index_;
  LevelSystem system_;
  Matrix effects_;  // α, with a column for each level.
};

}  // namespace

std::unique_ptr<Absorption> absorb_kept(const RegressionState& state,
                                        std::span<const std::uint32_t> slots,
                                        const Workspace& workspace, bool thorough) {
  return std::make_unique<KeptEffects>(state, slots, workspace,
                                       EffectPlan{state, std::ssize(slots), workspace}, thorough);
}

}  // namespace weir
