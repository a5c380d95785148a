#pragma once

#include "names.hpp"

namespace weir::hdf5 {

/// Where a file has its matrix of cells and features, and their names.
struct CellMatrix {
  enum class Storage : std::uint8_t { dense, by_cell, by_feature };

  /// A dataset if it is dense, or else a group with data, indices and indptr.
  Node values;
  Storage storage;
  std::uint32_t cells;
  std::uint32_t features;
  Names cell_names;
  Names feature_names;
  /// If set, only the features of the type "Gene Expression" count.
  std::optional<Names> feature_types{};
};

/// Recognises the layouts of AnnData and of Cell Ranger. `layer` is empty for the usual matrix.
CellMatrix find_matrix(const Node& root, const std::string& layer);

}  // namespace weir::hdf5
