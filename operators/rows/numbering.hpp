#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <weir/engine/snapshot.hpp>

namespace weir {

/// How the features of sparse rows are counted. Matrix Market counts from 1 and SciPy from 0, and
/// LIBSVM does not say.
struct Numbering {
  static Numbering of(const Schema& schema);

  /// What to add to an id of `other` to get this one's id of the same feature. Throws an InputError
  /// if that is ambiguous.
  [[nodiscard]] std::uint64_t offset_from(const Numbering& other) const;

  /// The id of the feature "x3", which is the third, or "3", which has that id. Throws an
  /// InputError for any other name.
  [[nodiscard]] std::uint64_t id_of(std::string_view name) const;

  /// Learns from other data, whose ids are brought to this numbering by `offset`.
  void include(const Numbering& other, std::uint64_t offset = 0);
  void include_id(std::uint64_t id);

  /// `prefix` goes before the names of the fields.
  void save(Snapshot& snapshot, const std::string& prefix = "") const;
  static Numbering load(const Snapshot& snapshot, const std::string& prefix = "");

  std::uint64_t first_id = 1;
  bool known = false;            ///< Otherwise `first_id` is only the usual one.
  std::uint64_t width = 0;       ///< As declared, or 0.
  std::uint64_t largest_id = 0;  ///< That has been seen.
};

/// 2 for "x3".
std::optional<std::uint64_t> position_in_name(std::string_view name);

}  // namespace weir
