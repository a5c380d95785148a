#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace weir {

/// The base of everything that weir throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The data is malformed, or cannot answer the question.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The operating system refused a read or a write.
class IoError : public Error {
 public:
  explicit IoError(const std::string& message, bool missing_file = false)
      : Error{message}, missing_file_{missing_file} {}

  [[nodiscard]] bool missing_file() const { return missing_file_; }

 private:
  bool missing_file_;
};

/// The job does not fit the memory budget.
class BudgetError : public Error {
 public:
  using Error::Error;
};

/// An option is out of range, or contradicts another.
class OptionError : public Error {
 public:
  using Error::Error;
};

/// One record of a batch is at fault. The thrower has taken the records before it and no others,
/// so that the source can name the line and saved state can stop exactly there.
class RecordError : public InputError {
 public:
  RecordError(std::size_t record, const std::string& cause) : InputError{cause}, record_{record} {}

  [[nodiscard]] std::size_t record() const { return record_; }

 private:
  std::size_t record_;
};

/// Throws an IoError that reads "`action`: the text of errno".
[[noreturn]] void throw_errno(const std::string& action);

}  // namespace weir
