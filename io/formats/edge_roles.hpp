#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/io/read_options.hpp>

// What the names of an edge list's columns say, in a file or in a data frame.
namespace weir {

struct EdgeRoles {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight{};
  bool bipartite = false;
  std::vector<std::string> end_names{};  ///< A later list that has these is read alike.
};

using Header = std::span<const std::string_view>;
/// The fields of the first rows.
using FieldRows = std::span<const std::vector<std::string_view>>;

/// The columns with names such as "source" and "target", or "user" and "item", in that order.
std::optional<std::pair<std::size_t, std::size_t>> ends_by_name(Header header);

/// Whether a column has the name of an end, or of the weights.
bool names_role(std::string_view column);

/// Whether a column could be nothing but timestamps, or days such as 20240131.
bool may_hold_times(FieldRows rows, std::size_t column);

std::string not_weights_notice(const std::string& input, std::string_view column);

/// Throws an InputError that names the option to give where the header can be read in two ways.
EdgeRoles edge_roles(Header header, FieldRows rows, const std::string& input,
                     const ReadOptions& options, const Demand& demand);

}  // namespace weir
