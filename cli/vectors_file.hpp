#pragma once

#include <string>
#include <vector>

#include <weir/jobs/answer.hpp>

namespace weir::cli {

/// The files that write_array() makes for that path. Throws if its extension does not suit.
std::vector<std::string> array_files(std::string_view name, const std::string& path);

/// One of Kind::arrays. A .npy gets it whole, with a list of its rows beside it. Another file gets
/// the scores as a table, and vectors as from write_coordinates().
void write_array(std::string_view name, const std::string& path, const Answer& answer);

/// The listed coordinates: a column for each pair if the name ends in .mtx, or else CSV.
void write_coordinates(const std::string& path, const Eigenpairs& result);

}  // namespace weir::cli
