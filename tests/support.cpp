#include "support.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <sys/wait.h>

#include <weir/engine/error.hpp>

namespace weir::test {

Folder::Folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "weir-test-XXXXXX";
  REQUIRE(::mkdtemp(pattern.data()) != nullptr);
  folder_ = pattern;
}

Folder::~Folder() { std::filesystem::remove_all(folder_); }

std::string Folder::write(const std::string& name, std::string_view content) const {
  std::ofstream{path(name), std::ios::binary} << content;
  return path(name);
}

int Folder::shell(const std::string& command) const {
  const std::string script =
      write(".script", fmt::format("set -eo pipefail\ncd '{}'\nPATH='{}':$PATH\n{}\n",
                                   folder_.string(), WEIR_BINARY_DIR, command));
  const int status = std::system(
      fmt::format("bash '{}' < /dev/null > '{}' 2> '{}'", script, path(".out"), path(".err"))
          .c_str());
  return WEXITSTATUS(status);
}

std::string Folder::output(const std::string& command) const {
  const int status = shell(command);
  INFO(command << '\n' << read_file(path(".err")));
  REQUIRE(status == 0);
  return read_file(path(".out"));
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream{path, std::ios::binary}.rdbuf();
  return content.str();
}

void Transcript::update(const Batch& batch) {
  const Schema& schema = *batch.schema;
  const std::size_t width = schema.columns.size();
  const bool first = text.empty();
  if (first) {
    for (std::size_t at = 0; at < width; ++at)
      text += schema.columns[at].name + (at + 1 < width ? '|' : '\n');
  }
  if (schema.layout == Layout::table) {
    for (std::size_t at = 0; at < batch.table().size(); ++at) {
      const Column& column = schema.columns[at % width];
      const double value = batch.table()[at];
      if (std::isnan(value)) {
        text += "NA";
      } else if (column.categorical) {
        text += fmt::format("'{}'", batch.levels[at % width][static_cast<std::size_t>(value)]);
      } else {
        text += column.origin == 0 ? fmt::format("{}", value)
                                   : fmt::format("{:.0f}{:+}", column.origin, value);
      }
      text += (at + 1) % width == 0 ? '\n' : '|';
    }
  }
  for (std::size_t row = 0; row < batch.row_ends.size(); ++row) {
    text += schema.labelled ? fmt::format("{}", batch.values[row]) : "row";
    for (const Entry& entry : batch.sparse_row(row))
      text += fmt::format(" {}:{}", entry.column, entry.value);
    text += '\n';
  }
  text.append(batch.empty_rows, '\n');
  if (schema.layout == Layout::entries) {
    for (std::size_t at = 0; at < batch.entries.size(); ++at) {
      const Entry& entry = batch.entries[at];
      const auto vertex = [&](std::size_t side, std::uint64_t id) {
        return schema.named && !batch.names[2 * at + side].empty()
                   ? std::string{batch.names[2 * at + side]}
                   : std::to_string(id);
      };
      text += fmt::format("{} {} {}", vertex(0, entry.row), vertex(1, entry.column), entry.value);
      text += schema.complex ? fmt::format(" {}\n", batch.imaginary[at]) : "\n";
    }
  }
}

void feed(Sink& sink, const std::string& name, std::string_view content,
          const ReadOptions& options) {
  const Folder folder;
  run(open(folder.write(name, content), options), sink);
}

std::string records_of(const std::string& name, std::string_view content, Records wanted,
                       const ReadOptions& options) {
  Transcript transcript{wanted};
  feed(transcript, name, content, options);
  return transcript.text;
}

void require_error(const std::function<void()>& action, const std::vector<std::string>& words) {
  std::string message;
  try {
    action();
  } catch (const Error& error) {
    message = error.what();
  }
  INFO("the message is: " << message);
  REQUIRE(!message.empty());
  for (const std::string& word : words) {
    INFO("it should have: " << word);
    CHECK(message.find(word) != std::string::npos);
  }
}

}  // namespace weir::test
