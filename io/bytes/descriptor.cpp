#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/descriptor.hpp>

namespace weir {
namespace {

constexpr int poll_milliseconds = 30;
constexpr std::chrono::milliseconds signal_delay{2};
constexpr int pipe_bytes = 1 << 20;

/// A signal to the process may wait for a thread that is not running. Unblocking it brings it here.
void take_waiting_signals() {
  sigset_t all{};
  sigset_t before{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

Descriptor::Descriptor(int number) : number_{number} {
  struct stat status{};
  if (::fstat(number, &status) != 0) return;
  // A redirected file that is partly read already has to be taken as a stream.
  regular_ = S_ISREG(status.st_mode) && ::lseek(number, 0, SEEK_CUR) == 0;
  if (regular_) {
    size_ = static_cast<std::uint64_t>(status.st_size);
    modified_ = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
    ::posix_fadvise(number, 0, 0, POSIX_FADV_SEQUENTIAL);
  } else if (S_ISFIFO(status.st_mode)) {
    pipe_ = true;
    // The default of 64 KiB would make the writer wait whenever the pool is briefly full.
    ::fcntl(number, F_SETPIPE_SZ, pipe_bytes);
  }
}

Descriptor::~Descriptor() { ::close(number_); }

int Descriptor::open(const std::string& path) {
  const int number = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) throw_errno("cannot open it");
  return number;
}

ByteStream::Read Descriptor::read(std::span<char> into) {
  on_read(std::exchange(last_read_, 0));
  pollfd waiting{.fd = number_, .events = POLLIN, .revents = 0};
  Read result;
  if (regular_ || ::poll(&waiting, 1, poll_milliseconds) > 0) {
    const ssize_t count = ::read(number_, into.data(), into.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw_errno("cannot read");
    result = {.bytes = count > 0 ? static_cast<std::size_t>(count) : 0, .ended = count == 0};
  }
  // Ctrl-C ends the writer of a pipe too. That is no end of the data, and the signal to this
  // process may come a moment later.
  if (result.ended && pipe_) {
    if (!at_line_start_) std::this_thread::sleep_for(signal_delay);
    take_waiting_signals();
    on_read(0);
  }
  last_read_ = result.bytes;
  gave_bytes_ |= result.bytes > 0;
  if (result.bytes > 0) at_line_start_ = into[result.bytes - 1] == '\n';
  return result;
}

void Descriptor::read_at(std::uint64_t offset, std::span<char> into) const {
  fetch(offset, into);
  on_read(into.size());
}

void Descriptor::expect_read(std::uint64_t offset, std::size_t size) const {
  ::posix_fadvise(number_, static_cast<off_t>(offset), static_cast<off_t>(size),
                  POSIX_FADV_WILLNEED);
}

void Descriptor::fetch(std::uint64_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t result = ::pread(number_, into.data(), into.size(), static_cast<off_t>(offset));
    if (result < 0) throw_errno("cannot read");
    if (result == 0) throw InputError{"the file ends early"};
    const auto count = static_cast<std::size_t>(result);
    offset += count;
    into = into.subspan(count);
  }
}

void Descriptor::seek(std::uint64_t offset) const {
  if (::lseek(number_, static_cast<off_t>(offset), SEEK_SET) < 0) throw_errno("cannot seek");
}

}  // namespace weir
