#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weir/engine/error.hpp>
#include <weir/io/helper/child_process.hpp>
#include <weir/io/helper/frames.hpp>

namespace weir {
namespace {

constexpr std::size_t longest_complaint = 300;

pid_t spawn(std::vector<std::string>& words, int input, int output, int errors, int shared) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  if (shared >= 0) ::posix_spawn_file_actions_adddup2(&actions, shared, helper::shared_descriptor);

  // Ctrl-C and batch systems signal all processes of a job. If the child ended on that, a pass
  // that is stopping in good order would see a crash.
  sigset_t blocked{};
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGINT);
  ::sigaddset(&blocked, SIGTERM);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &blocked);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t id = 0;
  const int failure =
      ::posix_spawn(&id, arguments.front(), &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    errno = failure;
    throw_errno("cannot start " + words.front());
  }
  return id;
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> words, int shared) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  output_ = std::make_unique<Descriptor>(ends[0]);
  const Descriptor writing_end{ends[1]};
  // Unlike a second pipe, a file in memory never makes the child wait.
  errors_number_ = ::memfd_create("errors", MFD_CLOEXEC);
  if (errors_number_ < 0) throw_errno("cannot start " + words.front());
  errors_ = std::make_unique<Descriptor>(errors_number_);
  // Writing to a socket whose reader has gone need not raise SIGPIPE in the host program.
  std::array<int, 2> sockets{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    throw_errno("cannot start " + words.front());
  input_number_ = sockets[0];
  input_ = std::make_unique<Descriptor>(input_number_);
  const Descriptor reading_end{sockets[1]};
  id_ = spawn(words, sockets[1], ends[1], errors_number_, shared);
}

void ChildProcess::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(input_number_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

ChildProcess::~ChildProcess() {
  // The id of a child that the host has reaped may be another process's by now.
  if (id_ == 0 || ::waitpid(id_, nullptr, WNOHANG) != 0) return;
  ::kill(id_, SIGKILL);
  wait();
}

std::optional<int> ChildProcess::wait() {
  const pid_t id = std::exchange(id_, 0);
  if (id == 0) return std::nullopt;
  int status = 0;
  while (::waitpid(id, &status, 0) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return status;
}

std::string ChildProcess::complaint() const {
  std::string text(longest_complaint, '\0');
  const ssize_t size = ::pread(errors_number_, text.data(), text.size(), 0);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return text.substr(0, text.find('\n'));
}

}  // namespace weir
