#pragma once

#include <string>
#include <vector>

#include <weir/jobs/answer.hpp>

#include "text_file.hpp"

namespace weir::cli {

/// Where an answer comes from.
struct Provenance {
  std::string command;
  std::vector<std::string> inputs;
  std::vector<std::string>
      options{};  ///< Those that are not the default, as the command spells them.
};

/// Each ends in a line break.
void write_json(const Answer& answer, TextFile& out);
std::string as_page(const Answer& answer, const Provenance& provenance);

}  // namespace weir::cli
