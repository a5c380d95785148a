#pragma once

#include <string>
#include <vector>

#include <weir/operators/eigen/eigenpairs.hpp>

namespace weir::cli {

/// The files that write_vectors() makes for that path. Throws if it has no known extension.
std::vector<std::string> vector_files(const std::string& path);

/// Whole vectors and a list of their rows for a .npy, and otherwise as write_coordinates().
void write_vectors(const std::string& path, const Eigenpairs& result);

/// The listed coordinates: a column for each pair if the name ends in .mtx, or else CSV.
void write_coordinates(const std::string& path, const Eigenpairs& result);

}  // namespace weir::cli
