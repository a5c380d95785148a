#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <sys/wait.h>

#include <weir/engine/error.hpp>
#include <weir/io/helper/child_process.hpp>
#include <weir/io/helper/frames.hpp>
#include <weir/io/helper/helper_stream.hpp>

namespace weir {
namespace {

using helper::Frame;

// The code and libraries of a helper, with buffers up to the least room.
constexpr std::size_t usual_helper_bytes = 20_MiB;
// The dynamic loader ends with this if a library is missing.
constexpr int not_loaded_status = 127;

/// Messages quote names from the file, which must not steer a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, '?');
  return text;
}

std::vector<std::string> command_line(const HelperProgram& program, const Allowance& allowance,
                                      std::size_t room, const std::vector<std::string>& arguments) {
  const std::size_t threads = allowance.helpers != nullptr ? allowance.helpers->threads() : 1;
  std::vector<std::string> words{find_helper(program), std::to_string(helper::version),
                                 std::to_string(threads), std::to_string(room)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

class HelperStream final : public ByteStream {
 public:
  HelperStream(const HelperProgram& program, const std::vector<std::string>& arguments,
               std::shared_ptr<Descriptor> file, const std::shared_ptr<Allowance>& allowance)
      : program_{program},
        file_{std::move(file)},
        allowance_{allowance},
        lease_{allowance, Lease::Use::decompressor},
        room_{std::max(helper::least_room, allowance->room() / 2)},
        child_{command_line(program, *allowance, room_, arguments)} {}

  Read read(std::span<char> into) override {
    while (data_left_ == 0 && !ended_) take_frame();
    if (ended_) return {.ended = true};
    const std::size_t bytes = read_some(into.first(std::min(into.size(), data_left_)));
    data_left_ -= bytes;
    return {.bytes = bytes};
  }

  [[nodiscard]] std::size_t footprint() const override { return usual_helper_bytes + leased_; }

 private:
  std::size_t read_some(std::span<char> into) {
    file_->on_read(0);
    const Read got = child_.output().read(into);
    if (got.ended) explain_early_end();
    return got.bytes;
  }

  void read_all(std::span<char> into) {
    while (!into.empty()) into = into.subspan(read_some(into));
  }

  std::string read_message(const Frame& frame) {
    if (frame.bytes > helper::longest_message) crashed("it wrote nonsense");
    std::string text(frame.bytes, '\0');
    read_all(text);
    return printable(std::move(text));
  }

  void take_frame() {
    Frame frame;
    read_all({reinterpret_cast<char*>(&frame), sizeof(frame)});
    switch (frame.kind) {
      case Frame::Kind::data:
        data_left_ = frame.bytes;
        report(frame.amount);
        return;
      case Frame::Kind::memory:
        lease(frame.amount, read_message(frame));
        return;
      case Frame::Kind::failure:
        throw InputError{read_message(frame)};
      case Frame::Kind::end:
        ended_ = true;
        report(helper::whole_file);
        child_.wait();
        return;
    }
    crashed("it wrote nonsense");
  }

  /// The progress counts in bytes of the file, as it does for other inputs.
  void report(std::uint64_t progress) {
    const double share =
        static_cast<double>(std::min(progress, helper::whole_file)) / helper::whole_file;
    const auto bytes = static_cast<std::uint64_t>(share * static_cast<double>(file_->size()));
    if (bytes > reported_) file_->on_read(bytes - std::exchange(reported_, bytes));
  }

  void lease(std::size_t bytes, const std::string& what) {
    if (bytes > room_) {
      const MemoryPlan& plan = allowance_->plan;
      const double window = 2 * static_cast<double>(bytes);
      throw BudgetError{
          fmt::format("{} needs {}, more than a memory budget of {} leaves; use `memory={}`", what,
                      format_bytes(bytes), format_bytes(plan.budget),
                      format_bytes(plan.budget_for(&MemoryPlan::window, window)))};
    }
    leased_ = bytes - std::min(bytes, helper::least_room);
    lease_.resize(leased_, what);
  }

  [[noreturn]] void crashed(std::string_view how) const {
    throw InputError{fmt::format("it seems to be damaged: the {} library failed on it in {} ({})",
                                 program_.format, program_.name, how)};
  }

  [[noreturn]] void explain_early_end() {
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
    if (code == not_loaded_status)
      throw IoError{fmt::format("cannot start {}: {}", program_.name, complaint)};
    crashed(complaint.empty() ? fmt::format("exit status {}", code) : complaint);
  }

  HelperProgram program_;
  std::shared_ptr<Descriptor> file_;
  std::shared_ptr<Allowance> allowance_;
  Lease lease_;
  std::size_t room_;
  ChildProcess child_;
  std::size_t leased_ = 0;
  std::size_t data_left_ = 0;
  std::uint64_t reported_ = 0;
  bool ended_ = false;
};

}  // namespace

std::shared_ptr<ByteStream> run_helper(const HelperProgram& program,
                                       const std::vector<std::string>& arguments,
                                       std::shared_ptr<Descriptor> file,
                                       const std::shared_ptr<Allowance>& allowance) {
  return std::make_shared<HelperStream>(program, arguments, std::move(file), allowance);
}

}  // namespace weir
