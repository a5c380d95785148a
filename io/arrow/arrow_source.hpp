#pragma once

#include <span>
#include <string>
#include <vector>

#include <weir/engine/source.hpp>
#include <weir/io/arrow/c_interface.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

/// A column that goes beside those of a stream, with a value for each of its rows.
struct SideColumn {
  std::string name;
  std::span<const double> values;
};

/// A source of Arrow's record batches, which it reads as it would their CSV: as a table, a square
/// matrix or an edge list. It takes the stream over. Of the options, `categorical`, `missing`,
/// `totals`, `dates`, `unweighted` and the formats `square` and `edges` apply.
Source open_arrow(ArrowArrayStream* stream, ReadOptions options = {},
                  std::vector<SideColumn> beside = {});

}  // namespace weir
