#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/rows/row_binding.hpp>

namespace weir {

struct Feature {
  std::uint64_t key;
  double value;
};

/// A sample, or a vector of offsets. Each key comes once.
using SparseRow = std::span<const Feature>;

/// What was subtracted from each feature before it was summed, by key.
using Shifts = std::map<std::uint64_t, double>;

/// How finely the features were stored.
struct Resolution {
  const Shifts& shifts;
  /// By key, as Column::rounding, for those that are not doubles. It is 0 for one whose shift came
  /// off before any rounding.
  const std::map<std::uint64_t, double>& roundings;
};

/// What a stage's solver finds. The pairs hold keys.
struct StageAnswer {
  Verdicts verdicts;
  double total_variance = 0;
  std::size_t sketch_rows = 0;
  std::function<double(std::uint64_t)> sum{};     ///< Of a feature's shifted values.
  std::function<double(std::uint64_t)> spread{};  ///< What a feature was divided by, if scaled.
};

/// One way of holding the second moments of the rows. As data grows, a PcaSketch moves from the
/// rows themselves to their covariance, and from there to a sketch of it.
class Stage {
 public:
  enum class Kind : std::uint8_t { rows, covariance, sketch };

  virtual ~Stage() = default;

  [[nodiscard]] virtual Kind kind() const = 0;
  [[nodiscard]] virtual std::size_t features() const = 0;

  /// Returns false, having taken nothing, if the row does not fit.
  virtual bool add(SparseRow row) = 0;

  /// A batch of a table, whose slots after the ones have those keys.
  struct Table {
    std::span<const std::uint64_t> keys;
    const RowBinding& binding;
    const Batch& batch;
    const Screening& screening;
    const Matrix* products;  ///< Of all its usable rows, if they were prepared.
  };

  /// Takes the usable records from `first` on as far as they fit, and returns the next one.
  virtual std::size_t add_table(const Table& table, std::size_t first);

  /// The features that it has, if it is exact.
  [[nodiscard]] virtual const KeyIndex* exact_features() const { return nullptr; }
  /// The values and rows that it holds, counted together.
  [[nodiscard]] virtual std::size_t items() const { return 0; }

  /// Adds the saved stage of `count` rows, to each of which `offsets` must be added. Its kind is
  /// not later than this one's, and not `rows`. Returns false, having taken nothing, if it does
  /// not fit.
  virtual bool merge(const Snapshot& other, SparseRow offsets, double count) = 0;

  virtual void save(Snapshot& snapshot) const = 0;
  virtual void scale(double factor) = 0;
  [[nodiscard]] virtual StageAnswer solve(double count, const Resolution& resolution,
                                          const PairOptions& options) const = 0;
};

std::unique_ptr<Stage> hold_rows(const PcaOptions& options);
std::unique_ptr<Stage> hold_covariance(const PcaOptions& options);
/// With the sizes of the tables of a `saved` sketch, or else with those that the budget suggests.
std::unique_ptr<Stage> hold_sketch(const PcaOptions& options, const Snapshot* saved = nullptr);

/// Whether hold_rows() can take that many values and rows, counted together.
bool rows_fit(const MemoryPlan& plan, std::uint64_t items, std::size_t features);
std::size_t most_covariance_features(const MemoryPlan& plan);
std::size_t block_bytes(const MemoryPlan& plan);

/// Calls `take` with each row of a saved stage of kind `rows`.
void replay_rows(const Snapshot& snapshot, const std::function<void(std::vector<Feature>&)>& take);

/// The exact answer from a covariance over those features, whose diagonal is `variances`.
StageAnswer solve_exactly(const Hermitian& covariance, const KeyIndex& features,
                          const Vector& variances, Vector sums, const Resolution& resolution,
                          bool scale, const PairOptions& options);

}  // namespace weir
