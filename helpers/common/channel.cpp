#include "channel.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>

#include <fmt/format.h>
#include <unistd.h>

#include "watchdog.hpp"

namespace weir::helper {
namespace {

// Small enough to stay in the cache, and large enough to make system calls rare.
constexpr std::size_t frame_bytes = 256_KiB;
constexpr int usage_status = 2;

void write_out(std::span<const char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) std::_Exit(EXIT_FAILURE);  // weir has gone.
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace

Channel::Channel(std::size_t threads, std::size_t room) : threads_{threads}, room_{room} {
  buffer_.reserve(frame_bytes);
  buffer_.resize(sizeof(Frame));
}

void Channel::claim(std::size_t bytes, std::string_view what) {
  claimed_ += std::min(bytes, std::numeric_limits<std::size_t>::max() - claimed_);
  if (claimed_ > least_room) send(Frame::Kind::memory, what, claimed_);
  if (claimed_ > room_) std::_Exit(EXIT_FAILURE);
  allow_time_for(claimed_);
}

void Channel::write(std::span<const char> bytes) {
  while (!bytes.empty()) {
    const auto part = bytes.first(std::min(bytes.size(), frame_bytes - buffer_.size()));
    buffer_.insert(buffer_.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
    if (buffer_.size() == frame_bytes) flush();
  }
}

void Channel::set_progress(std::uint64_t done, std::uint64_t total) {
  if (total == 0) return;
  progress_ = static_cast<std::uint64_t>(static_cast<double>(done) / static_cast<double>(total) *
                                         whole_file);
}

void Channel::flush() {
  if (buffer_.size() == sizeof(Frame)) return;
  const Frame frame{Frame::Kind::data, static_cast<std::uint32_t>(buffer_.size() - sizeof(Frame)),
                    progress_};
  std::memcpy(buffer_.data(), &frame, sizeof(frame));
  write_out(buffer_);
  buffer_.resize(sizeof(Frame));
}

void Channel::send(Frame::Kind kind, std::string_view message, std::uint64_t amount) {
  flush();
  message = message.substr(0, longest_message);
  const Frame frame{kind, static_cast<std::uint32_t>(message.size()), amount};
  write_out({reinterpret_cast<const char*>(&frame), sizeof(frame)});
  write_out(message);
}

bool receive(std::span<char> into) {
  while (!into.empty()) {
    const ssize_t count = ::read(STDIN_FILENO, into.data(), into.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    into = into.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

void serve(int count, char** words, const Work& work) {
  constexpr int first_argument = 4;
  if (count < first_argument) {
    fmt::print(stderr, "This program reads files for weir, which starts it when it needs it.\n");
    std::_Exit(usage_status);
  }
  const auto number = [&](int at) { return std::strtoull(words[at], nullptr, 10); };
  Channel channel{number(2), number(3)};
  try {
    if (number(1) != version)
      throw std::runtime_error{fmt::format("{} belongs to another version of weir", words[0])};
    start_watchdog(channel.spare());
    work(channel, {words + first_argument, words + count});
    channel.send(Frame::Kind::end);
  } catch (const std::bad_alloc&) {
    channel.send(Frame::Kind::failure, "it seems to be damaged: it asks for too much memory");
  } catch (const std::exception& error) {
    channel.send(Frame::Kind::failure, error.what());
  }
  // After a damaged file, a library may crash or hang while it cleans up.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace weir::helper
