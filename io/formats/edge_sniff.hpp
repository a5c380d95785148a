#pragma once

#include <weir/io/formats/edge_roles.hpp>
#include <weir/io/formats/square_table.hpp>
#include <weir/io/text/scan.hpp>

namespace weir {

/// What the first lines of an edge list show about all of it.
struct EdgeShape {
  char separator = ' ';  ///< A space stands for any run of blanks.
  NumberSyntax syntax;
  std::size_t width = 0;
  EdgeRoles roles;
  bool attributes = false;  ///< A Python dictionary follows, as NetworkX writes it.
  bool named = false;
  std::string header_line;
  std::optional<SquareShape> square;  ///< If set, it is no edge list, and nothing else is set.
};

/// Looks at the first lines, and skips any title and header. Throws an InputError where they can be
/// read in two ways.
EdgeShape sniff_edges(Opening& opening);

}  // namespace weir
