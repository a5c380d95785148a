#pragma once

#include <map>
#include <string>

#include <weir/engine/snapshot.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

/// What a pass that goes on from a state must do as the earlier one did, beyond the options of the
/// sketch. It says what the records mean. How a file is spelled is in that input's own record.
struct Recipe {
  bool unweighted = false;
  std::optional<bool> named_vertices{};
  DateOrder dates = DateOrder::unknown;
  std::vector<std::string> categorical{};
  double half_life = 0;  ///< In seconds; 0 if nothing fades.
  std::optional<std::vector<std::string>> missing{};

  using Fields = std::map<std::string, Snapshot::Value>;

  static Recipe of(const ReadOptions& read, double half_life = 0);
  [[nodiscard]] ReadOptions read_options() const;

  /// Only fields that differ from their default are listed.
  static Recipe from_fields(const Fields& fields);
  [[nodiscard]] Fields fields() const;
};

}  // namespace weir
