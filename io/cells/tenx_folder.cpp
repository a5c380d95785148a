#include <array>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/io/cells/tenx_folder.hpp>

namespace weir {
namespace {

constexpr std::array<std::string_view, 5> compression_endings{"", ".gz", ".zst", ".bz2", ".xz"};

/// What comes before "matrix.mtx" in the names of its files.
std::set<std::string> matrix_prefixes(const std::string& folder) {
  std::error_code failure;
  const std::filesystem::directory_iterator files{folder, failure};
  if (failure) throw IoError{"cannot list it: " + failure.message()};
  std::set<std::string> prefixes;
  for (const auto& file : files) {
    const std::string name = file.path().filename();
    // macOS leaves a hidden twin of each file in its archives.
    if (name.starts_with('.')) continue;
    for (const std::string_view ending : compression_endings) {
      const std::string tail = fmt::format("matrix.mtx{}", ending);
      if (name.ends_with(tail)) prefixes.insert(name.substr(0, name.size() - tail.size()));
    }
  }
  return prefixes;
}

/// Empty if there is none, compressed or not.
std::string find_member(const std::filesystem::path& folder, const std::string& name) {
  for (const std::string_view ending : compression_endings) {
    const std::filesystem::path path = folder / (name + std::string{ending});
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored)) return path;
  }
  return {};
}

}  // namespace

bool has_tenx_matrix(const std::string& folder) { return !matrix_prefixes(folder).empty(); }

std::optional<TenxFolder> find_tenx_folder(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_directory(path, ignored)) return std::nullopt;
  const std::set<std::string> prefixes = matrix_prefixes(path);
  if (prefixes.empty()) {
    throw InputError{
        "it is a directory without Parquet or Arrow files, and not a 10x folder with matrix.mtx, "
        "features.tsv and barcodes.tsv; name the files to read"};
  }
  if (prefixes.size() > 1) {
    throw InputError{fmt::format(
        "it holds {} matrices, such as {} and {}; give each sample's three files a folder",
        prefixes.size(), quote(*prefixes.begin() + "matrix.mtx"),
        quote(*prefixes.rbegin() + "matrix.mtx"))};
  }
  const std::string& prefix = *prefixes.begin();
  const auto require_member = [&](const char* name) {
    std::string found = find_member(path, prefix + name);
    if (found.empty())
      throw InputError{fmt::format("the 10x folder has no {0}{1} or {0}{1}.gz", prefix, name)};
    return found;
  };
  const std::string genes = find_member(path, prefix + "genes.tsv");
  return TenxFolder{.matrix = require_member("matrix.mtx"),
                    .features = genes.empty() ? require_member("features.tsv") : genes,
                    .barcodes = require_member("barcodes.tsv"),
                    .typed = genes.empty()};
}

}  // namespace weir
