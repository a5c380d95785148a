#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include <weir/io/bytes/descriptor.hpp>

namespace weir {

/// A running program whose output is read through a pipe. It does not outlive this object.
class ChildProcess {
 public:
  /// `words` begins with the program's path. No shell sees them. Unless it is -1, the child gets
  /// `shared` as helper::shared_descriptor.
  ChildProcess(std::vector<std::string> words, int shared);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  [[nodiscard]] Descriptor& output() { return *output_; }

  /// Writes to its standard input, unless it has ended.
  void send(std::string_view bytes);

  /// The status as waitpid gives it, unless the host program reaps all children itself.
  std::optional<int> wait();

  /// The first line that it wrote to its standard error.
  [[nodiscard]] std::string complaint() const;

 private:
  std::unique_ptr<Descriptor> output_;
  int input_number_ = -1;
  std::unique_ptr<Descriptor> input_;
  int errors_number_ = -1;
  std::unique_ptr<Descriptor> errors_;
  pid_t id_ = 0;
};

}  // namespace weir
