#include <algorithm>

#include "support.hpp"

namespace weir::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_in(const std::string& folder, const std::string& extension) {
  std::vector<std::string> paths;
  for (const auto& file : fs::directory_iterator{fs::path{WEIR_SOURCE_DIR} / folder}) {
    if (file.path().extension() == extension) paths.push_back(file.path());
  }
  return paths;
}

std::vector<std::string> pages() {
  std::vector<std::string> paths = files_in("docs", ".md");
  paths.push_back(std::string{WEIR_SOURCE_DIR} + "/README.md");
  return paths;
}

std::vector<std::string> blocks(const std::string& page, const std::string& language) {
  const std::string text = read_file(page);
  const std::string fence = "```" + language + "\n";
  std::vector<std::string> found;
  for (auto at = text.find(fence); at != std::string::npos; at = text.find(fence, at + 1)) {
    found.push_back(text.substr(at + fence.size(), text.find("```", at + 1) - at - fence.size()));
  }
  return found;
}

std::string without_blanks(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

}  // namespace

TEST_CASE("the C++ in the docs is part of an example or of the code") {
  std::string examples;
  for (const std::string& path : files_in("examples", ".cpp"))
    examples += without_blanks(read_file(path));
  for (const std::string& path : files_in("operators/regression", ".cpp"))
    examples += without_blanks(read_file(path));
  std::size_t count = 0;
  for (const std::string& page : pages()) {
    for (const std::string& block : blocks(page, "cpp")) {
      INFO(page << '\n' << block);
      CHECK(examples.find(without_blanks(block)) != std::string::npos);
      ++count;
    }
  }
  CHECK(count > 0);
}

// Blocks marked `bash` run, page by page. Those marked `sh` install or benchmark, and do not.
TEST_CASE("the commands in the docs run") {
  std::size_t count = 0;
  for (const std::string& page : pages()) {
    const Folder folder;
    for (const std::string& block : blocks(page, "bash")) {
      folder.output(block);
      ++count;
    }
  }
  CHECK(count > 0);
}

}  // namespace weir::test
