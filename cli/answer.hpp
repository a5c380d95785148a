#pragma once

#include <string>
#include <variant>
#include <vector>

#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/fit.hpp>

#include "text_file.hpp"

namespace weir::cli {

struct Answer {
  std::variant<Eigenpairs, Components, Fit> result;
  bool complete = true;
  std::uint64_t cut_off = 0;  ///< Producers whose data stops early.
};

/// Each ends in a line break.
void write_json(const Answer& answer, TextFile& out);
std::string as_table(const Answer& answer);
std::string as_page(const Answer& answer);

/// The lines above and below an answer's table.
std::vector<std::string> headline(const Answer& answer);
std::vector<std::string> footnotes(const Answer& answer);

/// The pair's rank, or a mark that it has none.
std::string rank_label(const Eigenpair& pair);

/// The eigenpairs of an answer of `eigs` or `pca`, or null.
inline const Eigenpairs* eigenpairs_of(const Answer& answer) {
  if (const auto* components = std::get_if<Components>(&answer.result)) return components;
  return std::get_if<Eigenpairs>(&answer.result);
}

}  // namespace weir::cli
