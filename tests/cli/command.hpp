#pragma once

#include <nlohmann/json.hpp>

#include "support.hpp"

namespace weir::test {

/// The last answer that a command prints.
inline nlohmann::json answer(const Folder& folder, const std::string& command) {
  const std::string output = folder.output(command);
  return nlohmann::json::parse(output.substr(output.rfind('\n', output.size() - 2) + 1));
}

/// Checks that a command fails with that status, prints no answer, and has `word` in its message.
inline void require_failure(const Folder& folder, const std::string& command, int status,
                            const std::string& word) {
  const int found = folder.shell(command);
  const std::string message = read_file(folder.path(".err"));
  INFO(command << '\n' << message);
  CHECK(found == status);
  CHECK(read_file(folder.path(".out")).empty());
  CHECK(message.find(word) != std::string::npos);
}

/// The first number of an answer of any command.
inline double headline(const nlohmann::json& result) {
  return result.contains("pairs") ? result["pairs"][0]["value"]
                                  : result["coefficients"][1]["estimate"];
}

}  // namespace weir::test
