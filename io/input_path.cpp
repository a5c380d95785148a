#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/io/cells/tenx_folder.hpp>
#include <weir/io/columnar/folder.hpp>
#include <weir/io/input_decoder.hpp>
#include <weir/io/input_path.hpp>

namespace weir {
namespace {

bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Overwriting and compacting give old rows new names. Old partitions may go while others come.
void refuse_rewritten(const std::string& input, const TableFolder& folder,
                      const std::vector<InputRecord>& earlier) {
  const std::filesystem::path root = std::filesystem::weakly_canonical(input);
  std::set<std::filesystem::path> known;
  std::map<std::filesystem::path, std::string> gone;  // One file of each folder.
  for (const InputRecord& record : earlier) {
    if (!record.file || record.is_empty()) continue;
    const std::filesystem::path path = record.name;
    known.insert(path);
    if (lies_within(path, root) && !std::filesystem::exists(path))
      gone.emplace(path.parent_path(), record.name);
  }
  if (gone.empty()) return;
  for (const InputPath& file : folder.files) {
    const std::filesystem::path path = std::filesystem::weakly_canonical(file.path);
    if (known.contains(path)) continue;
    for (const auto& [place, name] : gone) {
      if (!lies_within(path, place) && !lies_within(place, path.parent_path())) continue;
      throw InputError{fmt::format(
          "the state holds {}, which is gone, and {} may have its rows again; start a new state, "
          "or name the files that have new rows",
          name, file.path)};
    }
  }
}

}  // namespace

std::vector<InputPath> list_inputs(const std::vector<std::string>& inputs,
                                   const std::function<void(const std::string&)>& notice,
                                   const std::vector<InputRecord>& earlier) {
  std::vector<InputPath> listed;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    TableFolder folder;
    try {
      if (input != "-" && std::filesystem::is_directory(input, ignored) && !has_tenx_matrix(input))
        folder = list_table_folder(input);
      if (!folder.files.empty()) refuse_rewritten(input, folder, earlier);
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
