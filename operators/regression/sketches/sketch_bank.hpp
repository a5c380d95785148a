#pragma once

#include <weir/engine/buffer.hpp>
#include <weir/operators/regression/sketches/sketch_plan.hpp>
#include <weir/operators/rows/panel.hpp>
#include <weir/operators/rows/sparse_panel.hpp>

namespace weir {

/// The sketches S [1 y X] of a sketching method, each an isometry on average for its own rows.
class SketchBank {
 public:
  SketchBank(const RegressionOptions& options, SketchSizes sizes);

  [[nodiscard]] SketchSizes sizes() const { return sizes_; }
  [[nodiscard]] const SketchPlan& plan() const { return plan_; }
  [[nodiscard]] std::size_t count() const { return plan_.rows.size(); }

  /// Whether each row goes to one sketch instead of to all.
  [[nodiscard]] bool dealt() const;

  /// How many rows of the data a sketch has seen.
  [[nodiscard]] double seen(std::size_t sketch) const { return seen_[sketch]; }

  /// One column for each row of a sketch.
  [[nodiscard]] Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> view(std::size_t sketch) const {
    return {cells_.data() + starts_[sketch] * stride_, to_index(slots_),
            to_index(plan_.rows[sketch]), Eigen::OuterStride<>{to_index(stride_)}};
  }

  /// The most that is held while widening to that many slots.
  [[nodiscard]] std::size_t bytes_for(std::size_t slots) const;
  void widen(std::size_t slots);

  /// `first_row` counts the rows before these.
  void add(const Panel& panel, std::uint64_t first_row, std::uint32_t input);
  void add(const PlainRows& plain, std::uint64_t first_row, std::uint32_t input);
  void add(const SparsePanel& panel, std::uint64_t first_row, std::uint32_t input);

  /// Entries in any order, of the input with that identity. Returns how many are of the target.
  std::size_t add(const Batch& batch, const RowBinding& binding, std::uint64_t identity);

  /// For entries: adds `sign` times the column of ones for the rows from `begin` to `end`.
  void add_ones(std::uint64_t identity, std::uint64_t begin, std::uint64_t end, double sign);

  void scale(double factor);
  void save(Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot, const Design::Translation& translation);

 private:
  [[nodiscard]] std::size_t stride_for(std::size_t slots) const;

  std::uint64_t row_hash(std::uint64_t row, std::span<const double> leading,
                         std::span<const std::uint32_t> levels);

  /// Calls `visit(item, row of a sketch, weight)` for each item and each place that it goes to.
  /// Each item adds `count` to what its sketches have seen, and costs about `work` additions.
  template <typename Visit>
  void spread(std::span<const std::uint64_t> hashes, std::uint32_t input, std::size_t work,
              double count, const Visit& visit);

  RegressionOptions options_;
  SketchSizes sizes_;
  SketchPlan plan_;
  Random random_;
  std::vector<std::size_t> starts_;
  std::vector<double> seen_;
  std::size_t slots_ = 0;
  std::size_t stride_ = 0;
  PageArray<double> cells_;
  std::uint64_t salt_ = 0;
  std::vector<std::uint64_t> hashes_;
};

}  // namespace weir
