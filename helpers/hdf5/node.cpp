#include "node.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/engine/memory.hpp>

#include "filters.hpp"
#include "string_buffer.hpp"

namespace weir::hdf5 {
namespace {

// By default the cache of metadata, which holds strings too, grows to 32 MiB of the file.
constexpr std::size_t metadata_cache_bytes = 64_KiB;
// The format has 32 bits for the size of a chunk.
constexpr std::size_t largest_chunk_bytes = 4_GiB;
// A string of variable length is stored as a reference of this size.
constexpr std::size_t string_reference_bytes = 16;

Handle file_access() {
  constexpr std::string_view what = "its settings";
  Handle access{H5Pcreate(H5P_FILE_ACCESS), what};
  // A backed AnnData may hold a lock, and many cluster file systems have none.
  checked(H5Pset_file_locking(access, false, true), what);
  // With a single slot, each dataset keeps its latest chunk and no other.
  checked(H5Pset_cache(access, 0, 1, largest_chunk_bytes, 1), what);

  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  checked(H5Pget_mdc_config(access, &cache), what);
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = metadata_cache_bytes;
  cache.incr_mode = H5C_incr__off;
  cache.flash_incr_mode = H5C_flash_incr__off;
  cache.decr_mode = H5C_decr__off;
  checked(H5Pset_mdc_config(access, &cache), what);
  return access;
}

/// The ledger could not vouch for other files, and a file must not make weir read what it names.
[[noreturn]] void refuse_other_files(const std::string& path) {
  throw InputError{path + " lies in another file; write the data into one file"};
}

}  // namespace

Node::Node(const Handle& handle, std::string path) : handle_{handle}, path_{std::move(path)} {
  if (H5Iget_type(handle_) != H5I_DATASET) return;
  const Handle properties = creation();
  if (H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) > 0)
    refuse_other_files(path_);
}

Node Node::open_file(const std::string& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  register_filters();
  const Handle file{H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access()), "its header"};
  return {{H5Gopen2(file, "/", H5P_DEFAULT), "its root group"}, "/"};
}

bool Node::has(const std::string& name) const {
  return is_group() && checked(H5Lexists(handle_, name.c_str(), H5P_DEFAULT), path_) > 0;
}

Node Node::member(const std::string& name) const {
  const std::string path = path_ == "/" ? path_ + name : path_ + '/' + name;
  bool external = false;
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                         void* seen) -> herr_t {
    *static_cast<bool*>(seen) = true;
    return -1;
  };
  const Handle access{H5Pcreate(H5P_LINK_ACCESS), path};
  checked(H5Pset_elink_cb(access, refuse, &external), path);
  if (!is_group() || name.empty() || checked(H5Lexists(handle_, name.c_str(), access), path) == 0)
    damaged(path + " is missing");
  const hid_t id = H5Oopen(handle_, name.c_str(), access);
  if (external) refuse_other_files(path);
  return {{id, path}, path};
}

std::vector<std::string> Node::member_names() const {
  std::vector<std::string> names;
  if (!is_group()) return names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  checked(H5Literate(handle_, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names), path_);
  return names;
}

bool Node::has_attribute(const char* name) const {
  return checked(H5Aexists(handle_, name), path_) > 0;
}

Handle Node::attribute(const char* name, hssize_t count) const {
  if (!has_attribute(name)) damaged(fmt::format("{} has no attribute '{}'", path_, name));
  Handle found{H5Aopen(handle_, name, H5P_DEFAULT), path_};
  if (H5Sget_simple_extent_npoints(Handle{H5Aget_space(found), path_}) != count)
    damaged(fmt::format("the attribute '{}' of {} has a wrong size", name, path_));
  return found;
}

std::optional<std::string> Node::text_attribute(const char* name) const {
  if (!has_attribute(name)) return std::nullopt;
  const std::string what = fmt::format("the attribute '{}' of {}", name, path_);
  const Handle found = attribute(name, 1);
  StringBuffer text{Handle{H5Aget_type(found), what}, 1, what};
  checked(H5Aread(found, text.type(), text.data()), what);
  return text.at(0);
}

std::array<std::int64_t, 2> Node::pair_attribute(const char* name) const {
  std::array<std::int64_t, 2> pair{};
  checked(H5Aread(attribute(name, pair.size()), H5T_NATIVE_INT64, pair.data()), path_);
  return pair;
}

Node Node::referred_by(const char* name) const {
  const std::string what = fmt::format("the {} of {}", name, path_);
  hobj_ref_t reference{};
  checked(H5Aread(attribute(name, 1), H5T_STD_REF_OBJ, &reference), what);
  return {{H5Rdereference2(handle_, H5P_DEFAULT, H5R_OBJECT, &reference), what}, what};
}

void Node::require_dataset() const {
  if (H5Iget_type(handle_) != H5I_DATASET) damaged(path_ + " is not an array");
}

Handle Node::type() const {
  require_dataset();
  return {H5Dget_type(handle_), path_};
}

Handle Node::space() const {
  require_dataset();
  return {H5Dget_space(handle_), path_};
}

Handle Node::creation() const {
  require_dataset();
  return {H5Dget_create_plist(handle_), path_};
}

std::vector<hsize_t> Node::shape() const {
  const Handle extent = space();
  std::vector<hsize_t> sizes(checked(H5Sget_simple_extent_ndims(extent), path_));
  checked(H5Sget_simple_extent_dims(extent, sizes.data(), nullptr), path_);
  return sizes;
}

hsize_t Node::length() const {
  const std::vector<hsize_t> sizes = shape();
  if (sizes.size() != 1)
    damaged(fmt::format("{} has {} dimensions where a list has one", path_, sizes.size()));
  return sizes.front();
}

std::vector<hsize_t> Node::chunk_shape() const {
  const Handle properties = creation();
  if (H5Pget_layout(properties) != H5D_CHUNKED) return {};
  std::vector<hsize_t> sizes(H5S_MAX_RANK);
  sizes.resize(checked(H5Pget_chunk(properties, H5S_MAX_RANK, sizes.data()), path_));
  if (sizes.size() != shape().size() || std::ranges::count(sizes, 0) > 0)
    damaged(fmt::format("the chunks of {} do not fit its shape", path_));
  return sizes;
}

std::size_t Node::chunk_bytes() const {
  const std::vector<hsize_t> sizes = chunk_shape();
  if (sizes.empty()) return 0;
  const Handle stored = type();
  std::size_t bytes = H5Tis_variable_str(stored) > 0 ? string_reference_bytes : H5Tget_size(stored);
  for (const hsize_t size : sizes) {
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > largest_chunk_bytes)
      damaged(fmt::format("the chunks of {} are too large", path_));
  }
  return bytes;
}

}  // namespace weir::hdf5
