#pragma once

#include <string>
#include <string_view>

namespace weir {

/// A program that reads one kind of file for weir. Its library then costs other inputs nothing,
/// and cannot take weir down with it.
struct HelperProgram {
  std::string_view name;      ///< "weir-hdf5"
  std::string_view format;    ///< "HDF5"
  std::string_view packages;  ///< What it is built with.
  /// Ends the message if its libraries are missing. {} stands for its folder.
  std::string_view if_not_loaded{};
};

/// Its path, or an Error that says how to add it.
std::string find_helper(const HelperProgram& program);

}  // namespace weir
