#include <algorithm>
#include <numeric>

#include <weir/operators/distinct_count.hpp>
#include <weir/operators/eigen/sketch/sketch_solver.hpp>
#include <weir/operators/key_index.hpp>
#include <weir/operators/pca/sample_sums.hpp>
#include <weir/operators/pca/stage.hpp>

namespace weir {
namespace {

constexpr double main_sketch_share = 0.48;  // Of the state's memory.

constexpr std::uint64_t sum_buckets = 1 << 16U;

/// M (Σ x xᵀ less its diagonal) Mᵀ for one measurement of two blocks.
class Measured {
 public:
  Measured(const Measurement& measurement, std::size_t block_bytes, std::string name)
      : measurement_{measurement},
        moments_{measurement.rows(), measurement.rows(), block_bytes},
        name_{std::move(name)} {}

  void add(SparseRow row) {
    for (const Feature& feature : row) {
      const auto [first, second] = measurement_.taps(feature.key, 0);
      if (first.weight != 0 && second.weight != 0) moments_.prefetch(first.row, second.row);
    }
    for (const Feature& feature : row) {
      const auto [first, second] = measurement_.taps(feature.key, 0);
      const double a = first.weight * feature.value;
      const double b = second.weight * feature.value;
      if (a != 0) moments_.push(first.row, a);
      if (b != 0) moments_.push(second.row, b);
      // The feature's product with itself belongs to the diagonal.
      moments_.remove_square(first.row, a, second.row, b);
    }
    moments_.end_sparse();
  }

  void save(Snapshot& snapshot) const { moments_.save(snapshot, name_, name_ + " sums"); }

  void merge_sketch(const Snapshot& other, SparseRow offsets, double count) {
    add_sums(other.array(name_, PackedHermitian::row_start(measurement_.rows())),
             as_vector(other.array(name_ + " sums", measurement_.rows())), offsets, count);
  }

  void merge_covariance(const Snapshot& other, SparseRow offsets, double count) {
    const auto keys = other.array<std::uint64_t>("keys");
    const auto squares = other.array("squares", PackedHermitian::row_start(keys.size()));
    LinearSketch sketch{measurement_, 1};
    std::vector<Entry> row;
    for (std::size_t i = 0, cell = 0; i < keys.size(); ++i) {
      row.clear();
      for (std::size_t j = 0; j <= i; ++j) row.push_back({keys[i], keys[j], squares[cell++]});
      sketch.add_to_matrix({row}, false);
    }
    add_sums(sketch.matrix().cells(),
             sketch.measure(keys, as_vector(other.array("sums", keys.size()))), offsets, count);
  }

  void scale(double factor) { moments_.scale(factor); }

  [[nodiscard]] LinearSketch covariance(double count, bool centre) const {
    LinearSketch sketch{measurement_, 1};
    const Vector sums = moments_.total(sketch.edit());
    to_covariance(sketch.edit(), sums, count, centre);
    return sketch;
  }

 private:
  void add_sums(std::span<const double> squares, const Vector& sums, SparseRow offsets,
                double count) {
    std::vector<std::uint32_t> places(measurement_.rows());
    std::iota(places.begin(), places.end(), 0);
    moments_.add(squares, {sums.data(), places.size()}, places);
    Vector offset = Vector::Zero(sums.size());
    for (const Feature& feature : offsets) {
      measurement_.for_each_tap(feature.key, [&](Measurement::Tap tap) {
        offset(tap.row) += tap.weight * feature.value;
      });
    }
    moments_.add_offset(offset, sums, count);
  }

  Measurement measurement_;
  SampleSums moments_;
  std::string name_;
};

/// The sizes of the hashed tables, which are saved with them.
struct SketchShape {
  std::uint64_t width;
  std::uint64_t check_width;
  std::uint64_t mass_cells;

  bool operator==(const SketchShape&) const = default;

  static SketchShape for_budget(const MemoryPlan& plan) {
    const std::size_t rows =
        LinearSketch::rows_for(main_sketch_share * static_cast<double>(plan.state), 1);
    return {rows / 2, rows / 4, std::min(plan.state / 16, 4_MiB) / sizeof(RowMasses::Cell)};
  }

  static SketchShape load(const Snapshot& snapshot) {
    const SketchShape shape{snapshot.fact("sketch width"), snapshot.fact("check width"),
                            snapshot.fact("mass cells")};
    Snapshot::expect(shape.check_width >= 16 && shape.check_width <= shape.width &&
                         shape.width <= LinearSketch::most_rows / 2 && shape.mass_cells > 0 &&
                         shape.mass_cells <= RowMasses::most_cells,
                     "shape");
    return shape;
  }

  void save(Snapshot& snapshot) const {
    snapshot.facts.insert(
        {{"sketch width", width}, {"check width", check_width}, {"mass cells", mass_cells}});
  }
};

/// The covariance through MAM*, decoded and judged as the sketch of any other matrix is.
class SketchedCovariance final : public Stage {
 public:
  SketchedCovariance(const PcaOptions& options, const MemoryPlan& plan, const SketchShape& shape)
      : centre_{options.center},
        shape_{shape},
        main_{{2, shape.width, 0}, block_bytes(plan), "sketch"},
        // Nothing is decoded from it, so it can do with a quarter of the updates.
        check_{Measurement{2, shape.check_width, 1}.thinned(), block_bytes(plan) / 4,
               "check sketch"},
        heavy_{std::min(plan.state / 16, 8_MiB), shape.mass_cells, plan.state},
        diagonal_{std::clamp<std::size_t>(shape.mass_cells, DiagonalSketch::least_cells,
                                          repeats * sum_buckets)} {}

  [[nodiscard]] Kind kind() const override { return Kind::sketch; }
  [[nodiscard]] std::size_t features() const override {
    return static_cast<std::size_t>(features_.estimate());
  }

  bool add(SparseRow row) override {
    for (const Feature& feature : row) heavy_.prefetch(feature.key);
    main_.add(row);
    check_.add(row);
    for (const Feature& feature : row) {
      count(feature.key, feature.value, square(feature.value));
      diagonal_.add(feature.key, square(feature.value));
    }
    return true;
  }

  bool merge(const Snapshot& other, SparseRow offsets, double rows) override {
    const bool sketched = other.arrays.contains("sketch");
    if (sketched && SketchShape::load(other) != shape_)
      throw InputError{"the states were sketched in different memory"};
    for (Measured* measured : {&main_, &check_}) {
      if (sketched) {
        measured->merge_sketch(other, offsets, rows);
      } else {
        measured->merge_covariance(other, offsets, rows);
      }
    }
    const Vector before = sums_;
    if (sketched) {
      heavy_.merge(other);
      diagonal_.merge(other);
      features_.merge(other.array<std::uint8_t>("distinct rows", DistinctCount::size));
      sums_ += as_vector(other.array("feature sums", to_size(sums_.size())));
      squares_ += other.fact<double>("squares");
    } else {
      const auto keys = other.array<std::uint64_t>("keys");
      const auto sums = other.array("sums");
      const auto squares = other.array("squares");
      for (std::size_t at = 0; at < keys.size(); ++at) {
        const double own_square = 2 * squares[PackedHermitian::row_start(at) + at];
        count(keys[at], sums[at], own_square);
        diagonal_.add(keys[at], own_square);
      }
    }
    const Vector others = sums_ - before;
    for (const Feature& offset : offsets) {
      squares_ += 2 * offset.value * sum_of(others, offset.key);
      count(offset.key, rows * offset.value, rows * square(offset.value));
    }
    return true;
  }

  void save(Snapshot& snapshot) const override {
    shape_.save(snapshot);
    main_.save(snapshot);
    check_.save(snapshot);
    heavy_.save(snapshot);
    diagonal_.save(snapshot);
    snapshot.own("distinct rows", features_.ranks());
    snapshot.own("feature sums", sums_);
    snapshot.facts["squares"] = squares_;
  }

  void scale(double factor) override {
    main_.scale(factor);
    check_.scale(factor);
    heavy_.scale(factor);
    diagonal_.scale(factor);
    sums_ *= factor;
    squares_ *= factor;
  }

  [[nodiscard]] Axes solve(const StageFacts& facts, const PairOptions& options,
                           const Workspace& /*workspace*/) const override {
    const double count = facts.count;
    const auto shared_main = std::make_shared<LinearSketch>(main_.covariance(count, centre_));
    LinearSketch& main = *shared_main;
    main.diagonal() = diagonal_.copy();
    main.diagonal().scale(1 / (count - 1));
    LinearSketch check = check_.covariance(count, centre_);

    std::vector<Candidate> candidates = heavy_.candidates();
    keep_heaviest(candidates, diagonal_.cells().size() / DiagonalSketch::cells_per_fitted_row);
    KeyIndex keys;
    for (const Candidate& candidate : candidates) keys.insert(candidate.key);
    std::optional<DiagonalFit> fit{std::in_place, std::span{sums_.data(), to_size(sums_.size())},
                                   sum_taps, keys.keys()};
    const Vector sums = fit->values();
    if (centre_)
      centre_diagonal(main, check, candidates, keys.keys(),
                      sums.cwiseAbs2() / (count * (count - 1)));
    const double total = total_variance(main, *fit, count);
    fit.reset();
    Workspace::tidy_after(options.workspace);

    // The copies above take part of the solver's room.
    PairOptions rest = options;
    rest.workspace -= std::min(rest.workspace / 2, main.bytes() + check.bytes());
    SketchAnswer answer = solve_sketch({.sketch = main,
                                        .check = &check,
                                        .candidates = std::move(candidates),
                                        .rows_with_entries = features_.estimate()},
                                       rest);
    if (!answer.all_rows) answer.verdicts.pairs.resize(options.count);
    Axes axes{.verdicts = std::move(answer.verdicts),
              .total_variance = total,
              .sketch_rows = main.rows()};
    const std::vector<std::uint64_t> listed = spread_lists(facts, axes);
    for (std::size_t at = 0; at < listed.size(); ++at)
      axes.scalings.as<Scaling>()[at] = {centre_ ? sums(keys.find(listed[at])) / count : 0};
    axes.variance = [shared_main, listed, fitted = keys.keys()](const Chunk& direction) {
      return variance_along(*shared_main, fitted, listed, as_vector(direction.as<double>()));
    };
    return axes;
  }

 private:
  static constexpr std::size_t repeats = DiagonalSketch::repeats;

  /// Moves the pairs' lists into columns over all the features that they have. Returns the keys of
  /// those.
  static std::vector<std::uint64_t> spread_lists(const StageFacts& facts, Axes& axes) {
    KeyIndex listed;
    for (const Eigenpair& pair : axes.verdicts.pairs) {
      for (const std::uint64_t key : pair.ids) listed.insert(key);
    }
    const auto [order, ids] = order_by_ids(listed.keys(), facts);
    axes.ids = ids;
    axes.scalings = Chunk::allocate(listed.size() * sizeof(Scaling));
    for (Eigenpair& pair : axes.verdicts.pairs) {
      WholeVectors::Column& column = axes.columns.emplace_back();
      if (pair.status == Status::unresolved) continue;
      Vector by_key = Vector::Zero(to_index(listed.size()));
      for (std::size_t at = 0; at < pair.ids.size(); ++at)
        by_key(listed.find(pair.ids[at])) = pair.weights[at];
      column.values = Chunk::allocate(listed.size() * sizeof(double));
      as_vector(column.values.as<double>()) = by_key(order);
      pair = {.status = pair.status,
              .value = pair.value,
              .value_error = pair.value_error,
              .rank = pair.rank};
    }
    std::vector<std::uint64_t> keys(order.size());
    std::ranges::transform(order, keys.begin(),
                           [&](Index at) { return listed.keys()[to_size(at)]; });
    return keys;
  }

  /// zᵀC z ≈ (Mz)ᵀ Ã (Mz) + Σ dᵢ zᵢ², with the diagonal d fitted on the heavy features.
  static double variance_along(const LinearSketch& sketch, std::span<const std::uint64_t> fitted,
                               std::span<const std::uint64_t> keys, const VectorIn& z) {
    const Vector measured = sketch.measure(keys, z);
    double variance = measured.dot(sketch.matrix().times(measured));
    const Vector diagonal = DiagonalFit{sketch.diagonal(), fitted}.values();
    KeyIndex places;
    for (const std::uint64_t key : fitted) places.insert(key);
    for (Index at = 0; at < z.size(); ++at)
      variance += diagonal(places.find(keys[to_size(at)])) * square(z(at));
    return variance;
  }

  /// Centring has put each -μ² into the sketches, and it belongs beside the squares that it
  /// cancels. Whatever is moved, their sum stays the same. Candidates then count by their variance.
  static void centre_diagonal(LinearSketch& main, LinearSketch& check,
                              std::span<Candidate> candidates, std::span<const std::uint64_t> keys,
                              const Vector& squared_means) {
    const Vector squares = DiagonalFit{main.diagonal(), keys}.values();
    std::vector<Entry> halves;
    for (Index at = 0; at < squares.size(); ++at) {
      if (!(squares(at) > 0)) continue;
      Candidate& candidate = candidates[to_size(at)];
      const double moved = std::min(squared_means(at), squares(at));
      main.diagonal().add(candidate.key, -moved);
      halves.push_back({candidate.key, candidate.key, moved / 2});
      candidate.weight *= 1 - moved / squares(at);
    }
    main.add_to_matrix({halves}, true);
    check.add_to_matrix({halves}, true);
  }

  /// The better of two estimates. The squares less the means are off by √(2 / cells) of the means
  /// that were not fitted, and the sketch's trace by at most √(2 / m) of itself.
  [[nodiscard]] double total_variance(const LinearSketch& main, const DiagonalFit& sums,
                                      double count) const {
    if (!centre_) return squares_ / (count - 1);
    const double unfitted = square(sums.residual_norm()) / count;
    const double fitted = sums.values().squaredNorm() / count;
    const double trace = main.matrix().trace() + main.diagonal().trace();
    const double doubt =
        std::sqrt(unfitted * (unfitted + 2 * fitted) / static_cast<double>(sums_.size())) /
        (count - 1);
    if (doubt > trace / std::sqrt(static_cast<double>(main.rows()))) return trace;
    return (squares_ - fitted - unfitted) / (count - 1);
  }

  /// A CountSketch of the features' sums gives their means, and the squared length of the mean.
  static DiagonalSketch::Taps sum_taps(std::uint64_t key) {
    DiagonalSketch::Taps taps{};
    for (std::uint32_t repeat = 0; repeat < repeats; ++repeat) {
      const std::uint64_t bits = key >> (64 - 17 * (repeat + 1));
      taps.at(repeat) = {static_cast<std::uint32_t>(repeat * sum_buckets + bits % sum_buckets),
                         (bits & sum_buckets) != 0 ? -1.0 : 1.0};
    }
    return taps;
  }

  static double sum_of(const Vector& sums, std::uint64_t key) {
    std::array<double, repeats> readings{};
    std::ranges::transform(sum_taps(key), readings.begin(),
                           [&](DiagonalSketch::Tap tap) { return tap.sign * sums(tap.cell); });
    std::ranges::sort(readings);
    return readings[1];
  }

  void count(std::uint64_t key, double sum, double squares) {
    for (const auto [cell, sign] : sum_taps(key)) sums_(cell) += sign * sum;
    squares_ += squares;
    heavy_.add(key, squares);
    features_.add(key);
  }

  bool centre_;
  SketchShape shape_;
  Measured main_;
  Measured check_;
  HeavyRows heavy_;
  DiagonalSketch diagonal_;  // Of Σ x xᵀ. What offsets add to it stays in the sketches.
  DistinctCount features_;
  Vector sums_ = Vector::Zero(repeats * sum_buckets);
  double squares_ = 0;
};

}  // namespace

std::unique_ptr<Stage> hold_sketch(const PcaOptions& options, const Snapshot* saved) {
  const MemoryPlan plan{options.memory};
  return std::make_unique<SketchedCovariance>(
      options, plan, saved != nullptr ? SketchShape::load(*saved) : SketchShape::for_budget(plan));
}

}  // namespace weir
