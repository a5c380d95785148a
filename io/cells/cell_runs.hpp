#pragma once

#include <weir/io/cells/cell_stream.hpp>
#include <weir/io/formats/format.hpp>

namespace weir {

/// The runs of a cell stream: sparse rows if they are cells, and entries if they are genes.
std::unique_ptr<Format> make_cell_runs(const cell_stream::Header& header, const MemoryPlan& plan);

}  // namespace weir
