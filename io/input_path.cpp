#include <filesystem>

#include <fmt/format.h>

#include <weir/io/cells/tenx_folder.hpp>
#include <weir/io/columnar/folder.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/input_path.hpp>

namespace weir {

std::vector<InputPath> list_inputs(const std::vector<std::string>& inputs,
                                   const std::function<void(const std::string&)>& notice) {
  std::vector<InputPath> listed;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    TableFolder folder;
    try {
      if (input != "-" && std::filesystem::is_directory(input, ignored) && !has_tenx_matrix(input))
        folder = list_table_folder(input);
    } catch (const Error&) {
      rethrow_at(std::current_exception(), input);
    }
    if (folder.files.empty()) {
      listed.push_back({input});
      continue;
    }
    if (!folder.others.empty()) {
      notice(
          fmt::format("{}: files that are neither Parquet nor Arrow are left out: {}, such as {}",
                      input, folder.others.size(), folder.others.front()));
    }
    std::ranges::move(folder.files, std::back_inserter(listed));
  }
  return listed;
}

}  // namespace weir
