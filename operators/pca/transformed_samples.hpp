#pragma once

#include <weir/operators/pca/pca_state.hpp>
#include <weir/operators/store/row_matrix.hpp>

namespace weir {

/// The kept rows of a PCA, normalised, selected and on a log scale as its options say.
struct TransformedSamples {
  SharedStore store;
  /// If there are any, column i is the feature selected[i]. Otherwise it is the feature i.
  std::vector<std::uint64_t> selected{};
  IdRange columns{};  ///< Those that exist even without an entry.
  Chunk dropped{};    ///< The rising ids of the rows that had a missing value.
};

TransformedSamples transform_samples(const PcaState& state, const Workspace& workspace);

}  // namespace weir
