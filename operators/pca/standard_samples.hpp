#pragma once

#include <weir/operators/pca/axes.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/store/arrangement.hpp>

namespace weir {

/// Samples that are scaled and clipped, as a sparse matrix W whose columns lack only their
/// centring. A feature's zeros stay zeros: what they would have become is taken off all of its
/// values.
class StandardSamples {
 public:
  /// The ids of `arranged` are those of the features. `count` includes samples without an entry.
  StandardSamples(Arrangement arranged, double count, const PcaOptions& options,
                  const Resolution& resolution, const Workspace& workspace);

  /// Its rows are the samples, unless it is transposed.
  [[nodiscard]] const Arrangement& arranged() const { return arranged_; }
  [[nodiscard]] const Chunk& feature_ids() const {
    return arranged_.transposed ? arranged_.row_ids : arranged_.column_ids;
  }
  [[nodiscard]] const Chunk& sample_ids() const {
    return arranged_.transposed ? arranged_.column_ids : arranged_.row_ids;
  }

  /// Over the features. The means are those of W, or zeros if nothing is centred.
  Chunk means;
  Chunk variances;
  Chunk scalings;
  double total_variance = 0;

 private:
  struct FeatureSums;

  [[nodiscard]] std::size_t features() const;
  [[nodiscard]] Chunk sums_by_feature() const;
  void measure();
  /// `choose(id, sums, variance, scaling)` gives the step that a feature's values take.
  template <typename Choose>
  void rewrite(double clip, const Choose& choose);

  Arrangement arranged_;
  double count_;
  bool centre_;
  const Workspace& workspace_;
  Chunk sums_;
  RangeCheck range_;
  bool has_large_means_ = false;
};

}  // namespace weir
