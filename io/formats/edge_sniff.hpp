#pragma once

#include <weir/io/formats/format.hpp>
#include <weir/io/text/scan.hpp>

namespace weir {

/// What the first lines of an edge list show about all of it.
struct EdgeShape {
  char separator = ' ';  ///< A space stands for any run of blanks.
  NumberSyntax syntax;
  std::size_t width = 0;
  // Which fields of a line hold the edge.
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  bool attributes = false;  ///< A Python dictionary follows, as NetworkX writes it.
  bool named = false;
  std::string header_line;
};

/// Looks at the first lines, and skips any title and header. Throws an InputError where they can be
/// read in two ways.
EdgeShape sniff_edges(Opening& opening);

}  // namespace weir
