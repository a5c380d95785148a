#include "outputs.hpp"

#include <filesystem>
#include <set>

#include <weir/io/bytes/output.hpp>
#include <weir/io/open.hpp>
#include <weir/io/state_file.hpp>
#include <weir/jobs/answer.hpp>

#include "earlier_outputs.hpp"
#include "vectors_file.hpp"

namespace weir::cli {
namespace {

/// Standard input and output may have been redirected to a file.
bool overwrites(const std::string& output, const std::string& input) {
  const std::filesystem::path written = output == "-" ? "/dev/stdout" : output;
  std::error_code ignored;
  return std::filesystem::is_regular_file(written, ignored) &&
         std::filesystem::equivalent(written, input == "-" ? "/dev/stdin" : input, ignored);
}

void require_spares(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (overwrites(output, input)) {
      throw OptionError{(output == "-" ? "standard output" : output) +
                        " is an input, and would be overwritten"};
    }
  }
}

/// Whether the command writes to standard output beside the outputs that it names.
bool prints(const Arguments& arguments) {
  if (arguments.command == "merge") return arguments.json;
  return arguments.output == "-";
}

/// Standard output may be redirected to the file of another output, and a state shares no stream.
void require_apart_from_printing(const Arguments& arguments, std::vector<std::string> outputs) {
  if (arguments.output == "-") outputs.erase(std::ranges::find(outputs, "-"));
  if (!prints(arguments)) return;
  for (const std::string& output : outputs) {
    const bool is_state = output == arguments.save || output == arguments.setting("save");
    const bool names_it = output == "-" || output == "/dev/stdout";
    if ((is_state && names_it) || overwrites("-", names_it ? "/dev/stdout" : output))
      throw OptionError{output + " is named for two outputs, of which one is standard output"};
  }
}

}  // namespace

void check_outputs(const Arguments& arguments) {
  // A state may be saved over one that it was made from.
  std::vector<std::string> states = arguments.subtract;
  states.push_back(arguments.setting("resume"));
  std::vector<std::string> data{arguments.state, arguments.setting("names")};
  std::vector<std::string>& listed = arguments.command == "merge" ? states : data;
  for (const std::string& input : arguments.inputs)
    std::ranges::move(files_of(input), std::back_inserter(listed));

  std::vector<std::string> outputs;
  for (const auto& [name, path] : arguments.arrays)
    std::ranges::move(array_files(name, path), std::back_inserter(outputs));
  outputs.insert(outputs.end(),
                 {arguments.report, arguments.models, arguments.output, arguments.truth});
  for (const std::string& output : outputs) require_spares(output, states);
  outputs.insert(outputs.end(), {arguments.save, arguments.setting("save")});
  std::erase(outputs, "");

  std::set<std::filesystem::path> seen;
  for (const std::string& output : outputs) {
    require_spares(output, data);
    if (output == "-") continue;
    if (output == arguments.save) require_replaceable_by_state(output);
    std::error_code ignored;
    const bool device = std::filesystem::is_character_file(output, ignored);
    const auto path = std::filesystem::weakly_canonical(std::filesystem::absolute(output), ignored);
    if (!device && !path.empty() && !seen.insert(path).second)
      throw OptionError{output + " is named for two outputs"};
    require_writable(output);
  }
  if (!arguments.models.empty()) table_style_of(arguments.models);
  require_apart_from_printing(arguments, outputs);
  require_earlier_outputs(arguments);
}

}  // namespace weir::cli
