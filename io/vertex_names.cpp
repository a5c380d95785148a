#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/digest.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/io/vertex_names.hpp>

namespace weir {

std::uint64_t vertex_id(std::string_view& name) {
  if (name.empty()) throw InputError{"a vertex has no name"};
  if (name.size() > longest_vertex_name)
    throw InputError{fmt::format("a name is longer than {} bytes", longest_vertex_name)};
  const bool shortest =
      std::ranges::all_of(name, is_digit) && (name.size() == 1 || name.front() != '0');
  const auto number = shortest ? parse_id(name) : std::nullopt;
  if (!number) return digest_of(name);
  name = {};
  return *number;
}

}  // namespace weir
