#pragma once

#include <optional>
#include <string>

namespace weir {

/// The files of a folder as Cell Ranger writes it.
struct TenxFolder {
  std::string matrix;
  std::string features;
  std::string barcodes;
  bool typed = false;  ///< It has features.tsv, which says what each one is, and not genes.tsv.
};

/// Nothing if `path` is no folder. Any other folder is an InputError.
std::optional<TenxFolder> find_tenx_folder(const std::string& path);

bool has_tenx_matrix(const std::string& folder);

}  // namespace weir
