#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <weir/io/helper/child_process.hpp>
#include <weir/io/helper/frames.hpp>
#include <weir/io/helper/helper_program.hpp>

namespace weir {

/// weir's side of a helper program, which ends with this object. A fault, a crash or an endless
/// loop is an InputError after the bytes before it.
class RunningHelper {
 public:
  RunningHelper(const HelperProgram& program, std::size_t threads, std::size_t room,
                const std::vector<std::string>& arguments, int shared = -1);

  /// From now on its progress counts in bytes of `file`, whose `on_read` may also stop a wait.
  void report_to(std::shared_ptr<Descriptor> file);

  /// It has read all of that file.
  void report_end();

  /// The content of its data frames.
  ByteStream::Read read(std::span<char> into);

  /// The same, where it must not end.
  void read_all(std::span<char> into);

  /// Writes to its standard input. If it has ended, the next read says why.
  void send(std::string_view bytes) { child_.send(bytes); }

  [[noreturn]] void wrote_nonsense() const { crashed("it wrote nonsense"); }

  /// Told what its buffers take, and for what. It must throw if that is more than the room.
  std::function<void(std::size_t bytes, const std::string& what)> on_memory;

 private:
  std::size_t read_pipe(std::span<char> into);
  void fill_from_pipe(std::span<char> into);
  std::string read_message(const helper::Frame& frame);
  void take_frame();
  void report(std::uint64_t progress);
  [[noreturn]] void crashed(std::string_view how) const;
  [[noreturn]] void explain_early_end();

  HelperProgram program_;
  std::string path_;
  ChildProcess child_;
  std::shared_ptr<Descriptor> file_;
  std::size_t data_left_ = 0;
  std::uint64_t reported_ = 0;
  bool ended_ = false;
};

}  // namespace weir
