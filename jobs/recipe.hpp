#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/io/read_options.hpp>
#include <weir/operators/analysis.hpp>

namespace weir {

struct PassOptions {
  /// For all sketches of the pass together. It takes the place of the budgets in their options.
  std::size_t memory = default_memory;
  /// 0 runs in the caller's TBB arena, which by default has every core.
  int threads = 0;
  ScratchOptions scratch{};
  std::string names{};  ///< A file with the names of the features.

  /// Paths of states. Those of the second and later sketches end in ".2", ".3", ...
  std::string save{};
  std::string resume{};
  std::optional<Seconds> checkpoint_every{};

  std::string listen{};  ///< As ListenOptions::address, in place of inputs.
  std::size_t connections = 0;
  Seconds stall{60};
  std::optional<Seconds> every{};  ///< For Job::Hooks::answered.
  std::optional<Seconds> half_life{};
};

/// Adds the option that holds the condition of a RowFilter.
void add_where(Fields& table, std::string& where);

/// All that is said about a pass but its inputs.
struct Recipe {
  /// The tables that make up a recipe's options. They can be added up.
  enum Part : std::uint8_t {
    resources = 1,
    passing = 2,
    reading = 4,
    sketching = 8,
    solving = 16,
    all = 31
  };

  /// With default options.
  static Recipe of_kind(std::string_view name);

  /// The options of the first analysis, and those of the pass.
  [[nodiscard]] Fields fields(unsigned parts = all);

  /// Sets options by name. Throws an OptionError for one that those parts lack. Several
  /// formulas give an analysis each.
  void set(const Settings& settings, unsigned parts = all);

  std::vector<std::shared_ptr<Analysis>> analyses;
  ReadOptions read{};
  PassOptions pass{};
  /// Only rows for which it is true are used, as in `year > 2009 & site != "x"`.
  std::string where{};

  /// The options that set() was given. A resumed state supplies only those that are not among them
  /// and have their default.
  std::vector<std::string> given{};
  std::vector<std::string> given_to_solve{};
};

}  // namespace weir
