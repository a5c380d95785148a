#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weir {

/// How one of the columns that a term multiplies comes into its coefficients.
struct TermPart {
  enum class Coding : std::uint8_t {
    number,
    all_but_first,  ///< The first level is the reference.
    all_but_named,
  };

  std::string name;
  Coding coding = Coding::number;
  bool is_text = false;                    ///< As it was read.
  std::vector<std::string> references{};   ///< May be none.
  std::vector<std::string> level_order{};  ///< As in Column.
};

/// Stands between the levels of the factors in a level of their term.
inline constexpr char between_levels = '\x1f';

/// The level of each part, with an empty one for a number.
std::vector<std::string_view> split_level(std::span<const TermPart> parts, std::string_view level);

/// "site=south:x"
std::string coefficient_name(std::span<const TermPart> parts, std::string_view level);

/// The places of the levels that get a coefficient, in R's order: the first factor changes fastest.
std::vector<std::size_t> coded_levels(std::span<const TermPart> parts,
                                      std::span<const std::string_view> levels);

/// As a list of words, for a state.
void save_parts(std::span<const TermPart> parts, std::vector<std::string>& words);

/// Removes the words that save_parts() added.
std::vector<TermPart> load_parts(std::span<const std::string>& words);

}  // namespace weir
