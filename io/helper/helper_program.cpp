#include <cstdlib>
#include <filesystem>
#include <vector>

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <weir/engine/error.hpp>
#include <weir/io/helper/helper_program.hpp>

namespace weir {
namespace {

namespace fs = std::filesystem;

/// The folder of the executable or the shared library that this code is linked into.
fs::path own_folder() {
  static const char marker = 0;
  Dl_info info{};
  void* map = nullptr;
  const char* library = "";
  if (::dladdr1(&marker, &info, &map, RTLD_DL_LINKMAP) != 0)
    library = static_cast<const link_map*>(map)->l_name;
  std::error_code ignored;
  return fs::canonical(*library == '\0' ? "/proc/self/exe" : library, ignored).parent_path();
}

std::vector<fs::path> helper_folders() {
  std::vector<fs::path> folders;
  if (const char* const chosen = std::getenv("WEIR_HELPERS")) folders.emplace_back(chosen);
  const fs::path own = own_folder();
  if (!own.empty()) {
    folders.push_back(own);
    folders.push_back(own / WEIR_HELPERS_FROM_BIN);
  }
  folders.emplace_back(WEIR_HELPERS_INSTALLED);
  folders.emplace_back(WEIR_HELPERS_PACKAGED);
  // An installed program must not run whatever now lies where it was built.
  if ((own / "").string().starts_with(WEIR_BUILD_TREE "/"))
    folders.emplace_back(WEIR_HELPERS_BUILT);
  return folders;
}

}  // namespace

std::string find_helper(const HelperProgram& program) {
  for (const fs::path& folder : helper_folders()) {
    const fs::path path = folder / program.name;
    if (!folder.empty() && ::access(path.c_str(), X_OK) == 0) return path;
  }
  throw IoError{fmt::format(
      "reading {} needs the program {}, which is missing. Install {}, then build and install weir "
      "again; or set WEIR_HELPERS to the folder that has it",
      program.format, program.name, program.packages)};
}

}  // namespace weir
