#pragma once

#include <weir/engine/demand.hpp>
#include <weir/io/read_options.hpp>

// What all single-cell inputs share: cells are rows, and genes are columns.
namespace weir {

/// Throws unless such a matrix can serve.
void require_use_for_cells(const ReadOptions& options, const Demand& demand);

/// As AnnData's var_names_make_unique: repeats get "-1", "-2" and so on, passing over names that
/// are taken.
void make_names_unique(std::vector<std::string>& names);

}  // namespace weir
