#pragma once

#include <string>
#include <vector>

#include "handle.hpp"

namespace weir::hdf5 {

/// Strings of fixed or variable length, as they are read into memory.
class StringBuffer {
 public:
  StringBuffer(hid_t stored_type, std::size_t count, const std::string& what);
  StringBuffer(const StringBuffer&) = delete;
  StringBuffer& operator=(const StringBuffer&) = delete;
  ~StringBuffer();

  [[nodiscard]] hid_t type() const { return type_; }
  [[nodiscard]] void* data();
  [[nodiscard]] std::string at(std::size_t position) const;

 private:
  Handle type_;
  std::size_t width_ = 0;  // Of fixed strings.
  std::vector<char> fixed_;
  std::vector<char*> variable_;
};

}  // namespace weir::hdf5
