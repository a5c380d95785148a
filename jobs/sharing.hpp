#pragma once

#include <weir/io/ledger.hpp>
#include <weir/jobs/cluster.hpp>
#include <weir/jobs/recipe.hpp>

// How the ranks of a cluster divide a pass, and put it together again.
namespace weir {

/// Returns this rank's files, and narrows `read` to its range of a single file. Rank 0 decides for
/// all, and keeps the inputs that `earlier` has begun.
std::vector<InputPath> take_share(const Cluster& cluster, const std::vector<std::string>& inputs,
                                  const std::vector<InputRecord>& earlier, const Demand& demand,
                                  ReadOptions& read);

/// Merges all ranks' sketches and records up a binary tree. Returns true on the rank that has all.
bool gather(const Cluster& cluster, std::span<const std::unique_ptr<Sketch>> sketches,
            std::vector<InputRecord>& inputs, const ScratchOptions& scratch);

}  // namespace weir
