#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/rows/numbering.hpp>

namespace weir {
namespace {

/// An id as large as the other's width shows that counting starts from 1.
std::uint64_t first_id_beside(const Numbering& own, const Numbering& other) {
  if (own.known || own.largest_id == other.width) return own.first_id;
  throw InputError{
      "the features of the LIBSVM data could count from 0 or from 1; read it with `first_index=0` "
      "or `first_index=1`"};
}

bool looks_shifted(const Numbering& from_zero, const Numbering& unknown) {
  return from_zero.known && from_zero.first_id == 0 && !unknown.known &&
         unknown.largest_id == from_zero.largest_id + 1;
}

}  // namespace

Numbering Numbering::of(const Schema& schema) {
  const std::uint64_t width = schema.layout == Layout::table ? schema.columns.size() : schema.width;
  return {schema.first_id, schema.first_id_known, width, schema.largest_sampled_id};
}

std::uint64_t Numbering::offset_from(const Numbering& other) const {
  // Files of LIBSVM that belong together count alike, unless all ids of one are higher by one.
  if (width == 0 && other.width == 0 && !(known && other.known) && !looks_shifted(*this, other) &&
      !looks_shifted(other, *this))
    return 0;
  return first_id_beside(*this, other) - first_id_beside(other, *this);
}

std::uint64_t Numbering::id_of(std::string_view name) const {
  const std::optional<std::uint64_t> position = position_in_name(name);
  const std::uint64_t id =
      position
          ? first_id_beside(*this, {.width = std::numeric_limits<std::uint64_t>::max()}) + *position
          : feature_id(name);
  if (width > 0 && id - first_id >= width)
    throw InputError{fmt::format("there is no feature {} among {}", quote(name), width)};
  return id;
}

void Numbering::include(const Numbering& other, std::uint64_t offset) {
  if (!known && other.known && other.width == 0) first_id = other.first_id;
  known |= other.known;
  width = std::max(width, other.width);
  if (other.largest_id > 0) largest_id = std::max(largest_id, other.largest_id + offset);
}

void Numbering::include_id(std::uint64_t id) {
  largest_id = std::max(largest_id, id);
  if (id != 0 || known) return;
  first_id = 0;
  known = true;
}

void Numbering::save(Snapshot& snapshot, const std::string& prefix) const {
  snapshot.facts[prefix + "first id"] = first_id;
  snapshot.facts[prefix + "first id known"] = std::uint64_t{known};
  snapshot.facts[prefix + "width"] = width;
  snapshot.facts[prefix + "largest id"] = largest_id;
}

Numbering Numbering::load(const Snapshot& snapshot, const std::string& prefix) {
  return {snapshot.fact(prefix + "first id"), snapshot.fact(prefix + "first id known") != 0,
          snapshot.fact(prefix + "width"), snapshot.fact(prefix + "largest id")};
}

std::optional<std::uint64_t> position_in_name(std::string_view name) {
  if (!name.starts_with('x') && !name.starts_with('X')) return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, status] = std::from_chars(name.begin() + 1, name.end(), number);
  return status == std::errc{} && end == name.end() && number > 0 ? std::optional{number - 1}
                                                                  : std::nullopt;
}

}  // namespace weir
