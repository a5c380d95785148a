#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include <fmt/format.h>
#include <sys/wait.h>

#include <weir/engine/error.hpp>
#include <weir/io/helper/running_helper.hpp>

namespace weir {
namespace {

using helper::Frame;

// The dynamic loader ends with this if a library is missing.
constexpr int not_loaded_status = 127;

/// Messages quote names from the file, which must not steer a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, '?');
  return text;
}

std::vector<std::string> command_line(const std::string& path, std::size_t threads,
                                      std::size_t room, const std::vector<std::string>& arguments) {
  std::vector<std::string> words{path, std::to_string(helper::version), std::to_string(threads),
                                 std::to_string(room)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace

RunningHelper::RunningHelper(const HelperProgram& program, std::size_t threads, std::size_t room,
                             const std::vector<std::string>& arguments, int shared)
    : program_{program},
      path_{find_helper(program)},
      child_{command_line(path_, threads, room, arguments), shared} {}

void RunningHelper::report_to(std::shared_ptr<Descriptor> file) {
  file_ = std::move(file);
  reported_ = 0;
}

void RunningHelper::report_end() {
  report(helper::whole_file);
  file_.reset();
}

ByteStream::Read RunningHelper::read(std::span<char> into) {
  while (data_left_ == 0 && !ended_) take_frame();
  if (ended_) return {.ended = true};
  const std::size_t bytes = read_pipe(into.first(std::min(into.size(), data_left_)));
  data_left_ -= bytes;
  return {.bytes = bytes};
}

void RunningHelper::read_all(std::span<char> into) {
  while (!into.empty()) {
    const ByteStream::Read got = read(into);
    if (got.ended) crashed("it ended early");
    into = into.subspan(got.bytes);
  }
}

std::size_t RunningHelper::read_pipe(std::span<char> into) {
  if (file_) file_->on_read(0);
  const ByteStream::Read got = child_.output().read(into);
  if (got.ended) explain_early_end();
  return got.bytes;
}

void RunningHelper::fill_from_pipe(std::span<char> into) {
  while (!into.empty()) into = into.subspan(read_pipe(into));
}

std::string RunningHelper::read_message(const Frame& frame) {
  if (frame.bytes > helper::longest_message) wrote_nonsense();
  std::string text(frame.bytes, '\0');
  fill_from_pipe(text);
  return printable(std::move(text));
}

void RunningHelper::take_frame() {
  Frame frame;
  fill_from_pipe({reinterpret_cast<char*>(&frame), sizeof(frame)});
  switch (frame.kind) {
    case Frame::Kind::data:
      data_left_ = frame.bytes;
      report(frame.amount);
      return;
    case Frame::Kind::memory:
      on_memory(frame.amount, read_message(frame));
      return;
    case Frame::Kind::failure:
      throw InputError{read_message(frame)};
    case Frame::Kind::end:
      ended_ = true;
      report_end();
      child_.wait();
      return;
  }
  wrote_nonsense();
}

void RunningHelper::report(std::uint64_t progress) {
  if (!file_) return;
  const double share =
      static_cast<double>(std::min(progress, helper::whole_file)) / helper::whole_file;
  const auto bytes = static_cast<std::uint64_t>(share * static_cast<double>(file_->size()));
  if (bytes > reported_) file_->on_read(bytes - std::exchange(reported_, bytes));
}

void RunningHelper::crashed(std::string_view how) const {
  throw InputError{fmt::format("it seems to be damaged: the {} library failed on it in {} ({})",
                               program_.format, program_.name, how)};
}

void RunningHelper::explain_early_end() {
  const std::optional<int> status = child_.wait();
  if (!status) crashed("it ended early");
  if (WIFSIGNALED(*status)) {
    if (WTERMSIG(*status) == SIGKILL)
      throw IoError{fmt::format("{} was killed while reading it", program_.name)};
    crashed(::strsignal(WTERMSIG(*status)));
  }
  const int code = WEXITSTATUS(*status);
  if (code == helper::stuck_status) crashed("an endless loop");
  const std::string complaint = printable(child_.complaint());
  if (code == not_loaded_status) {
    const std::string folder = std::filesystem::path{path_}.parent_path().lexically_normal();
    throw IoError{fmt::format("cannot start {}: {}{}", program_.name, complaint,
                              fmt::format(fmt::runtime(program_.if_not_loaded), folder))};
  }
  crashed(complaint.empty() ? fmt::format("exit status {}", code) : complaint);
}

}  // namespace weir
