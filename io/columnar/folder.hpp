#pragma once

#include <weir/io/input_path.hpp>

namespace weir {

struct TableFolder {
  std::vector<InputPath> files;     ///< Of Parquet or Arrow, at any depth.
  std::vector<std::string> others;  ///< Without hidden files, markers and checksums.
};

/// Throws an InputError if the files are not simply the parts of one table.
TableFolder list_table_folder(const std::string& path);

}  // namespace weir
