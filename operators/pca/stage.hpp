#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/pca/axes.hpp>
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

/// What a stage's solver has to know beside its sums.
struct StageFacts {
  double count;                                       ///< Of the rows, by their weight.
  std::function<std::uint64_t(std::uint64_t)> id_of;  ///< A key.
  Resolution resolution;
};

/// One way of summing the second moments of the rows. As the features grow in number, a PcaSketch
/// that does not keep its rows moves from their covariance to a sketch of it.
class Stage {
 public:
  enum class Kind : std::uint8_t { covariance, sketch };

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

  /// Adds the saved stage of `count` rows, to each of which `offsets` must be added. Its kind is
  /// not later than this one's. Returns false, having taken nothing, if it does
  /// not fit.
  virtual bool merge(const Snapshot& other, SparseRow offsets, double count) = 0;

  virtual void save(Snapshot& snapshot) const = 0;
  virtual void scale(double factor) = 0;
  [[nodiscard]] virtual Axes solve(const StageFacts& facts, const PairOptions& options,
                                   const Workspace& workspace) const = 0;
};

std::unique_ptr<Stage> hold_covariance(const PcaOptions& options);
/// With the sizes of the tables of a `saved` sketch, or else with those that the budget suggests.
std::unique_ptr<Stage> hold_sketch(const PcaOptions& options, const Snapshot* saved = nullptr);

std::size_t most_covariance_features(const MemoryPlan& plan);
std::size_t block_bytes(const MemoryPlan& plan);

/// The places of keys, in the order of their ids, and those ids.
std::pair<std::vector<Index>, Chunk> order_by_ids(std::span<const std::uint64_t> keys,
                                                  const StageFacts& facts);

}  // namespace weir
