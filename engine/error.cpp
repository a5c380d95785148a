#include <cerrno>
#include <system_error>

#include <weir/engine/error.hpp>

namespace weir {

void throw_errno(const std::string& action) {
  const int number = errno;
  throw IoError{action + ": " + std::generic_category().message(number), number == ENOENT};
}

}  // namespace weir
