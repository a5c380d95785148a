#pragma once

#include <optional>

#include <weir/io/state_file.hpp>

#include "arguments.hpp"
#include "cluster.hpp"

// How the ranks of a cluster divide a pass, and put it together again.
namespace weir::cli {

/// Narrows the arguments to this rank's files, or to its range of a single file. Only rank 0
/// keeps the earlier state, and the inputs that it lists.
void take_share(const Cluster& cluster, Arguments& arguments, std::optional<State>& earlier);

/// Merges all ranks' sketches and records up a binary tree. Returns true on the rank that has all.
bool gather(const Cluster& cluster, Sketch& sketch, std::vector<InputRecord>& inputs);

}  // namespace weir::cli
