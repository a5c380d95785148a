#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <weir/engine/memory.hpp>
#include <weir/engine/scratch.hpp>

namespace weir {
namespace {

std::string from_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string last_cause() { return std::generic_category().message(errno); }

bool usable_as_default(const std::string& folder) {
  struct statfs system{};
  return ::statfs(folder.c_str(), &system) == 0 && system.f_type != TMPFS_MAGIC &&
         system.f_type != RAMFS_MAGIC && ::access(folder.c_str(), W_OK) == 0;
}

std::string default_folder() {
  for (const std::string& folder : {from_environment("TMPDIR"), std::string{"/var/tmp"}}) {
    if (usable_as_default(folder)) return folder;
  }
  throw ScratchError{"neither $TMPDIR nor /var/tmp is a folder on a disk that can be written"};
}

int open_nameless(const std::string& folder) {
  int descriptor = ::open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  // NFS and some other file systems cannot make a file without a name.
  if (descriptor < 0 && errno == EOPNOTSUPP) {
    std::string name = folder + "/weir-XXXXXX";
    descriptor = ::mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) ::unlink(name.c_str());
  }
  if (descriptor < 0)
    throw ScratchError{fmt::format("cannot make a scratch file in {}: {}", folder, last_cause())};
  return descriptor;
}

}  // namespace

File::~File() { ::close(descriptor_); }

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const iovec target{into.data(), into.size()};
    const int flags = outgrew_cache_ ? 0 : RWF_NOWAIT;
    const ssize_t count = ::preadv2(descriptor_, &target, 1, static_cast<off_t>(offset), flags);
    if (count <= 0 && flags != 0) {
      outgrew_cache_ = true;
      continue;
    }
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("cannot read " + name_);
    if (count == 0) throw IoError{"cannot read " + name_ + ": it has become shorter"};
    into = into.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw ScratchError{fmt::format("cannot write {}: {}", name_, last_cause())};
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void File::expect_read(std::uint64_t offset, std::size_t bytes) const {
  if (!outgrew_cache_) return;
  ::posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes),
                  POSIX_FADV_WILLNEED);
}

std::shared_ptr<Scratch> Scratch::open(const ScratchOptions& options) {
  const std::string named =
      options.folder.empty() ? from_environment("WEIR_SCRATCH") : options.folder;
  if (named == ScratchOptions::none) return nullptr;
  auto scratch = std::make_shared<Scratch>(named, options.limit);
  if (!named.empty()) scratch->create_file();
  return scratch;
}

std::shared_ptr<ScratchFile> Scratch::create_file() {
  const std::lock_guard lock{mutex_};
  if (folder_.empty()) folder_ = default_folder();
  auto file = std::make_shared<ScratchFile>(open_nameless(folder_), shared_from_this());
  struct statfs system{};
  if (limit_ == 0 && ::statfs(folder_.c_str(), &system) == 0)
    limit_ = system.f_bavail * static_cast<std::uint64_t>(system.f_bsize) / 2;
  return file;
}

void Scratch::take(std::uint64_t bytes) {
  const std::lock_guard lock{mutex_};
  if (used_ + bytes > limit_) {
    throw ScratchError{
        fmt::format("scratch in {} has reached its limit of {}", folder_, format_bytes(limit_))};
  }
  peak_ = std::max(peak_.load(), used_ += bytes);
}

ScratchFile::ScratchFile(int descriptor, std::shared_ptr<Scratch> scratch)
    : File{descriptor, "scratch in " + scratch->folder_}, scratch_{std::move(scratch)} {}

ScratchFile::~ScratchFile() { scratch_->used_ -= size_; }

std::uint64_t ScratchFile::extend(std::uint64_t bytes) {
  scratch_->take(bytes);
  return size_.fetch_add(bytes);
}

}  // namespace weir
