#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/regression/effects/absorption.hpp>
#include <weir/operators/store/key_buckets.hpp>

namespace weir {
namespace {

constexpr std::size_t most_buckets_of_means = 256;
constexpr std::size_t least_rows_in_piece_of_means = 16;
constexpr Index first_mean = GroupMeans::layout.first_slot();

class SummedEffect final : public Absorption {
 public:
  SummedEffect(const RegressionState& state, std::span<const std::uint32_t> slots,
               const Workspace& workspace)
      : state_{state}, slots_{slots.begin(), slots.end()}, workspace_{workspace} {
    ExactSums sums = state.sums;
    sums.gram.grow(state.design.slots.size());
    between = BetweenGroups{std::ssize(slots)};
    groups = {0};
    each_group(&sums, [&](double /*key*/, double count, double weight, const Vector& means) {
      if (count == 1) {
        ++singletons;
        return;
      }
      rows += static_cast<std::uint64_t>(count);
      ++groups.front();
      between.add(weight, means);
    });
    within = sums.gram.of_slots(slots);
    squares_within_one = Vector::NullaryExpr(
        std::ssize(slots), [&](Index at) { return within.at(to_size(at), to_size(at)).value(); });
  }

  [[nodiscard]] Sweep sweep() const override { throw Error{"internal error: no rows were kept"}; }
  [[nodiscard]] bool is_nested(std::size_t /*effect*/, std::size_t /*grouping*/) const override {
    return false;
  }

  void each_effect(const Matrix& combinations, const TakeEffect& take) override {
    each_group(nullptr, [&](double key, double count, double /*weight*/, const Vector& means) {
      if (count > 1) take(0, key, combinations.transpose() * means);
    });
  }

 private:
  using TakeGroup =
      std::function<void(double key, double count, double weight, const Vector& means)>;

  void list_groups(const GroupMeans& table, const TakeGroup& take) const {
    Vector means(slots_.size());
    table.each_slab([&](const MatrixIn& slab) {
      for (const auto& row : slab.colwise()) {
        const double root = row(first_mean);
        for (Index at = 0; at < means.size(); ++at) {
          const Index cell = first_mean + slots_[to_size(at)];
          means(at) = cell < row.size() ? row(cell) / root : 0;
        }
        take(row(0), row(1), square(root), means);
      }
    });
  }

  [[nodiscard]] KeyBuckets dealt_out(std::size_t bytes) const {
    const Index height = first_mean + std::ssize(state_.design.slots);
    const std::size_t waiting = bytes / (to_size(height) * sizeof(double));
    const std::size_t count = std::clamp<std::size_t>(
        std::min<std::size_t>(4 * state_.kept.value().rows() / (waiting + 1),
                              waiting / least_rows_in_piece_of_means),
        1, most_buckets_of_means);
    KeyBuckets buckets{{.width = height, .buckets = count, .piece_rows = to_index(waiting / count)},
                       workspace_,
                       workspace_.free()};
    Matrix padded;
    const auto add = [&](const MatrixIn& rows) {
      padded.setZero(height, rows.cols());
      padded.topRows(rows.rows()) = rows;
      buckets.add(0, padded);
    };
    Matrix stored;
    state_.kept.value().each_block_of(0, 1, [&](const Block& block) {
      TableBlock{block}.decode(stored);
      add(stored);
    });
    state_.group_means.value().each_slab(add);
    buckets.finish(0);
    return buckets;
  }

  /// Joins the parts of groups that left the table, and adds the products between them to `sums`.
  void each_group(ExactSums* sums, const TakeGroup& take) const {
    if (state_.kept.value().rows() == 0) {
      list_groups(state_.group_means.value(), take);
      return;
    }
    const std::size_t bytes = std::min(workspace_.free() / 4, most_table_bytes);
    const Workspace::Lease lease = workspace_.lease(2 * bytes);
    const KeyBuckets buckets = dealt_out(bytes);
    const auto slots = std::ssize(state_.design.slots);
    GroupMeans table{2 * bytes};
    const std::size_t most_rows = table.room(slots) / 2 + 1;
    const auto join = [&](Eigen::Ref<Matrix> parts) {
      if (table.room(slots) < to_size(parts.cols()))
        state_.require_workspace(workspace_, 2 * workspace_.free() + 4 * bytes, "this effect");
      table.add(parts);
      if (sums != nullptr) sums->add(parts.bottomRows(slots), state_.design);
    };
    for (std::size_t bucket = 0; bucket < buckets.size(); ++bucket) {
      workspace_.check_in();
      buckets.in_rounds(bucket, most_rows, join, [&] {
        list_groups(table, take);
        table.clear();
      });
    }
  }

  static constexpr std::size_t most_table_bytes = 32_MiB;

  const RegressionState& state_;
  std::vector<std::uint32_t> slots_;
  Workspace workspace_;
};

}  // namespace

std::unique_ptr<Absorption> absorb_summed(const RegressionState& state,
                                          std::span<const std::uint32_t> slots,
                                          const Workspace& workspace) {
  return std::make_unique<SummedEffect>(state, slots, workspace);
}

}  // namespace weir
