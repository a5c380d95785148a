#include <cerrno>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/output.hpp>

namespace weir {

namespace fs = std::filesystem;

namespace {

/// A name beside `path` that no file of the user's has.
std::string hidden_beside(const fs::path& path, const std::string& suffix) {
  return path.parent_path() / fmt::format(".{}.weir-{}", path.filename().string(), suffix);
}

/// Returns -1 and sets errno if it cannot be opened.
int open_locked(const std::string& file, const std::string& on_behalf_of) {
  const int number = ::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (number >= 0 && ::flock(number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(number);
    throw IoError{"cannot write " + on_behalf_of + ": another process is writing it"};
  }
  return number;
}

}  // namespace

bool names_own_descriptor(const std::string& path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

PathClaim::PathClaim(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || names_own_descriptor(path) || fs::is_other(path, ignored)) return;
  lock_ = hidden_beside(fs::weakly_canonical(path), "lock");
  number_ = open_locked(lock_, path);
}

PathClaim::~PathClaim() {
  if (number_ < 0) return;
  ::unlink(lock_.c_str());
  ::close(number_);
}

OutputFile::OutputFile(const std::string& path) : path_{path} {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (path == "-") {
    path_ = "standard output";
    number_ = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (names_own_descriptor(path) || (fs::exists(status) && !fs::is_regular_file(status))) {
    number_ = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  } else {
    if (fs::exists(status)) path_ = fs::canonical(path);
    // One fixed name, so that drafts of killed runs do not pile up. The lock keeps two runs apart.
    draft_ = hidden_beside(path_, "draft");
    number_ = open_locked(draft_, path);
    if (number_ >= 0 && ::ftruncate(number_, 0) != 0) ::close(std::exchange(number_, -1));
    if (number_ >= 0 && fs::exists(status)) {
      ::fchmod(number_, static_cast<mode_t>(status.permissions()));
    }
  }
  if (number_ < 0) throw_errno("cannot write " + path);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
  ::close(number_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_errno("cannot write " + path_);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OutputFile::commit() {
  if (draft_.empty()) return;
  if (::fsync(number_) != 0 || ::rename(draft_.c_str(), path_.c_str()) != 0) {
    throw_errno("cannot write " + path_);
  }
  draft_.clear();
  // The new name lasts through a power cut only once its folder is synced too.
  const int folder = ::open(fs::absolute(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file{path};
  file.write(bytes);
  file.commit();
}

void require_writable(const std::string& path) {
  std::error_code ignored;
  // Opening a pipe and closing it again would end it for its reader.
  if (!fs::is_fifo(path, ignored)) const OutputFile trial{path};
}

FrameCompressor::FrameCompressor(int level) : context_{ZSTD_createCCtx(), ZSTD_freeCCtx} {
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

void FrameCompressor::append_frame(std::string_view bytes, std::string& to) {
  const std::size_t start = to.size();
  to.resize(start + ZSTD_compressBound(bytes.size()));
  const std::size_t size = ZSTD_compress2(context_.get(), to.data() + start, to.size() - start,
                                          bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error{std::string{"zstd: "} + ZSTD_getErrorName(size)};
  to.resize(start + size);
}

}  // namespace weir
